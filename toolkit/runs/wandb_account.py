"""The user's standing with W&B, read as its client reads it but without the seconds of loading."""

import configparser
import netrc
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from toolkit.errors import BadInput

DEFAULT_PROJECT = "marine-rl-toolkit"


def setting(name: str) -> str | None:
    """From WANDB_NAME, or else from the files that `wandb offline` and `wandb login` write."""
    home = Path(os.environ.get("WANDB_CONFIG_DIR", "~/.config/wandb")).expanduser()
    here = Path(os.environ.get("WANDB_DIR", ""))
    files = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        files.read([folder / "settings" for folder in (home, here / "wandb", here / ".wandb")])
    return os.environ.get(f"WANDB_{name.upper()}") or files.get("default", name, fallback=None)


def api_key() -> str | None:
    """The key for the server in use."""
    if key := setting("api_key"):
        return key
    host = urlsplit(setting("base_url") or "https://api.wandb.ai").netloc
    for name in [os.environ["NETRC"]] if "NETRC" in os.environ else ["~/.netrc", "~/_netrc"]:
        with suppress(OSError, netrc.NetrcParseError, UnicodeError):
            return netrc.netrc(Path(name).expanduser()).hosts.get(host, ("", "", ""))[2] or None
    return None


def logged_in() -> bool:
    """Whether the client can go online without a prompt."""
    return bool(api_key() or setting("identity_token_file"))


def require_login() -> None:
    """Refuse to go on where the client would prompt for a key."""
    if not logged_in():
        raise BadInput("W&B has no key: run `wandb login`, or set WANDB_API_KEY")


def quieten_client() -> None:
    """Before the client is loaded: no banners, and no crash reports unless the user wants them."""
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")


def trouble(error: BaseException) -> str:
    """An error of the client in a line that is safe to show and to store."""
    text = " ".join(str(error).split()) or type(error).__name__
    return (text.replace(key, "<key>") if (key := api_key()) else text)[:300]


def is_outage(error: BaseException) -> bool:
    """Whether an error is that of a server that is slow or down, which only its text tells."""
    return bool(re.search(r"(?i)deadline|in time|timed out|retrying|giving up", str(error)))
