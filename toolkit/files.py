"""Paths, and writing files so that a failure never harms the one already there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from toolkit.errors import BadInput

Files = str | Path | Sequence[str | Path]


def paths_of(files: Files) -> list[Path]:
    """One path or several, as a list."""
    return [Path(file) for file in ([files] if isinstance(files, str | Path) else files)]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a forbidden folder into a refusal that names `path`."""
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"cannot write {path}: {error.strerror or error}. Free some space or choose "
            "another place; what was there before is unharmed."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path beside `path`, which takes its place only if the block succeeds.

    The draft keeps the suffix, for libraries that choose a format by it. Nest several in an
    `ExitStack` to write all of them or none.
    """
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace `path` with UTF-8 text in one step."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
