"""A W&B server on the loopback interface, just deep enough for the real client."""

import gzip
import json
import os
import re
import sys
import threading
from base64 import b64decode
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import quote, unquote

KEY = "0123456789abcdef" * 2 + "01234567"
ENTITY = "crew"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S")


class MockWandb(ThreadingHTTPServer):
    """Keeps what it is sent. `failure` is an HTTP status that it answers everything with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.files, self.reports, self.artifacts = {}, {}, [], []
        self.requests = []
        self.failure = None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def environment(self, home):
        """The variables that send the client here, and keep its files under `home`."""
        folders = {f"WANDB_{name}_DIR": str(home / name) for name in ("CONFIG", "CACHE", "DATA")}
        return folders | {
            "WANDB_API_KEY": KEY,
            "WANDB_MODE": "online",
            "WANDB_BASE_URL": self.url,
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": self.url,
            "WANDB_ERROR_REPORTING": "false",
            "NETRC": str(home / "netrc"),
        }

    def handle_error(self, request, client_address):
        """Clients that give up close their sockets."""

    def asked(self, operation):
        return [variables for name, variables in self.requests if name == operation]

    def add_run(self, name, project="sea", **fields):
        blank = {
            "id": f"storage-{name}",
            "name": name,
            "displayName": name,
            "project": {"id": "p", "name": project, "entity": {"id": "e", "name": ENTITY}},
            "state": "running",
            "group": None,
            "config": "{}",
            "summaryMetrics": "{}",
            "createdAt": now(),
            "history": [],
        }
        run = self.runs.setdefault(name, blank)
        run.update({"heartbeatAt": now()} | fields)
        return run

    def history(self, name):
        return [json.loads(line) for line in self.runs[name]["history"]]

    def summary(self, name):
        return json.loads(self.runs[name]["summaryMetrics"])

    def stream(self, name, body):
        run = self.add_run(name)
        files = body.get("files") or {}
        if chunk := files.get("wandb-history.jsonl"):
            start = chunk["offset"]
            run["history"][start : start + len(chunk["content"])] = chunk["content"]
        if chunk := files.get("wandb-summary.json"):
            run["summaryMetrics"] = chunk["content"][-1]
        if body.get("complete"):
            run["state"] = "failed" if body.get("exitcode") else "finished"

    def _node(self, run):
        steps = [json.loads(line)["_step"] for line in run["history"][-1:]]
        node = {key: value for key, value in run.items() if key not in ("history", "project")}
        counts = {"historyLineCount": len(run["history"]), "projectId": 1}
        return node | counts | {"historyKeys": {"lastStep": steps[0]} if steps else None}

    def _address(self, path):
        return f"{self.url}/files/{quote(path)}"

    # One method for each GraphQL operation, by its name.

    def Viewer(self, **_):
        viewer = {"id": "u", "entity": ENTITY, "username": ENTITY, "teams": {"edges": []}}
        return {"viewer": viewer | {"flags": "{}"}}

    GetDefaultEntity = Viewer

    def ServerFeaturesQuery(self, **_):
        return {"serverInfo": {"features": []}}

    def UpsertBucket(self, name=None, id=None, project=None, groupName=None, **given):
        name = name or id.removeprefix("storage-")
        fields = {key: given.get(key) for key in ("displayName", "config")} | {"group": groupName}
        fields = {key: value for key, value in fields.items() if value}
        run = self.add_run(name, project, **fields, **({} if id else {"state": "running"}))
        return {"upsertBucket": {"bucket": self._node(run) | {"project": run["project"]}}}

    def RunResumeStatus(self, name, project, **_):
        bucket = None
        if run := self.runs.get(name):
            bucket = self._node(run) | {
                "historyTail": json.dumps(run["history"][-1:]),
                "eventsTail": "[]",
                "logLineCount": 0,
                "eventsLineCount": 0,
                "wandbConfig": '{"t": 1}',
            }
        return {"model": {"name": project, "entity": {"name": ENTITY}, "bucket": bucket}}

    def CreateRunFiles(self, run, files, **_):
        files = [{"name": name, "uploadUrl": self._address(f"{run}/{name}")} for name in files]
        return {"createRunFiles": {"runID": run, "uploadHeaders": [], "files": files}}

    def ArtifactType(self, **_):
        return {"project": None}

    def CreateArtifact(self, input):
        self.artifacts.append(input | {"committed": False})
        artifact = {"id": str(len(self.artifacts) - 1), "state": "PENDING", "artifactSequence": {}}
        return {"createArtifact": {"artifact": artifact}}

    def CreateArtifactManifest(self, **_):
        file = {"id": "f", "uploadUrl": self._address("manifest"), "uploadHeaders": []}
        manifest = {"artifactManifest": {"id": "m", "file": file}}
        return {"createArtifactManifest": manifest, "updateArtifactManifest": manifest}

    UpdateArtifactManifest = CreateArtifactManifest

    def CreateArtifactFiles(self, input):
        nodes = [
            {"uploadUrl": self._address(f"artifact/{file['name']}"), "artifact": {"id": "0"}}
            for file in input["artifactFiles"]
        ]
        return {"createArtifactFiles": {"files": {"edges": [{"node": node} for node in nodes]}}}

    def CommitArtifact(self, artifactID):
        self.artifacts[int(artifactID)]["committed"] = True
        return {"commitArtifact": {"artifact": {"id": artifactID, "digest": "d"}}}

    def Runs(self, project, filters, perPage, cursor=None, **_):
        runs = [run for run in self.runs.values() if run["project"]["name"] == project]
        if not runs:
            return {"project": None}
        runs = [run for run in runs if _matches(run, json.loads(filters))]
        first = int(cursor or 0)
        page = enumerate(runs[first : first + perPage], first + 1)
        edges = [{"node": self._node(run), "cursor": str(place)} for place, run in page]
        more = {"hasNextPage": first + perPage < len(runs)}
        return {"project": {"runCount": len(runs), "runs": {"edges": edges, "pageInfo": more}}}

    def Run(self, name, **_):
        return {"project": {"run": self._node(self.runs[name]) if name in self.runs else None}}

    RunHistoryKeys = Run

    def RunParquetHistory(self, runName, **_):
        live = [{"_step": row["_step"]} for row in self.history(runName)]
        return {"project": {"run": {"parquetHistory": {"parquetUrls": [], "liveData": live}}}}

    def HistoryPage(self, run, minStep, maxStep, **_):
        rows = [json.dumps(row) for row in self.history(run) if minStep <= row["_step"] < maxStep]
        return {"project": {"run": {"history": rows}}}

    def RunFiles(self, name, fileNames, **_):
        nodes = [
            {"name": file, "url": self._address(path), "sizeBytes": len(self.files.get(path, ""))}
            for file in fileNames
            for path in [f"{name}/{file}"]
        ]
        files = {"edges": [{"node": node} for node in nodes], "pageInfo": {"hasNextPage": False}}
        return {"project": {"run": {"fileCount": len(nodes), "files": files}}}

    def ProjectInternalId(self, **_):
        return {"project": {"id": "p", "internalId": "p"}}

    def GetProjects(self, **_):
        common = {"id": "p", "entityName": ENTITY, "createdAt": now(), "isBenchmark": False}
        names = {run["project"]["name"] for run in self.runs.values()}
        edges = [{"node": common | {"name": name, "user": None}} for name in names]
        return {"models": {"edges": edges, "pageInfo": {"hasNextPage": False, "endCursor": None}}}

    def upsertView(self, **given):
        self.reports.append(given)
        project = {"name": given["projectName"], "entityName": given["entityName"]}
        view = given | {"id": f"view{len(self.reports)}", "project": project}
        return {"upsertView": {"view": view}}

    def ViewAccessTokens(self, **_):
        return {"view": {"accessTokens": []}}

    def createAccessToken(self, **_):
        return {"createAccessToken": {"accessToken": {"token": "open-sesame", "type": "PUBLIC"}}}


def _matches(run, query):
    """The few Mongo operators that the dashboard uses."""
    for key, wanted in query.items():
        if key == "$or":
            fits = any(_matches(run, each) for each in wanted)
        elif "$in" in wanted:
            fits = run[key] in wanted["$in"]
        else:
            fits = run[key] >= wanted["$gte"]
        if not fits:
            return False
    return True


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        content = json.loads(body) if self.command == "POST" else {}
        operation = re.search(r"(?:query|mutation) (\w+)", content.get("query", ""))
        name, variables = operation[1] if operation else self.path, content.get("variables") or {}
        server.requests.append((name, variables))
        key = b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
        if server.failure:
            self.answer(server.failure, {"errors": [{"message": "the mock is failing"}]})
        elif self.path.startswith("/files/") and self.command != "POST":
            path = unquote(self.path.removeprefix("/files/"))
            if self.command == "PUT":
                server.files[path] = body
            self.answer(200 if path in server.files else 404, server.files.get(path, b""))
        elif key != f"api:{KEY}":
            self.answer(401, {"errors": [{"message": f"no such key: {key[4:]}"}]})
        elif self.path.endswith("/file_stream"):
            server.stream(self.path.split("/")[-2], content)
            self.answer(200, {})
        elif hasattr(server, name):
            self.answer(200, {"data": getattr(server, name)(**variables)})
        else:
            self.answer(200, {"data": {}})

    do_PUT = do_GET = do_POST


@contextmanager
def serving(home):
    """A mock at which the environment points, with the client of this process closed after."""
    server = MockWandb()
    with patch.dict(os.environ, server.environment(home)):
        try:
            yield server
        finally:
            server.failure = None
            if "wandb" in sys.modules:
                sys.modules["wandb"].teardown()
            server.shutdown()
            server.server_close()
