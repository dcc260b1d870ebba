"""Where a report or a page goes, and in which format."""

import io
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from lrcheck.cli import Misuse


def format_of(path: Path, by_suffix: Mapping[str, str]) -> str:
    """The format that the name of an output asks for."""
    if path.suffix.lower() not in by_suffix:
        raise Misuse(f"give --format, or end the name {path} in one of {', '.join(by_suffix)}")
    return by_suffix[path.suffix.lower()]


def require_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the work, not after it. Never write over an input."""
    if path.is_dir():
        raise Misuse(f"cannot write {path}: it is a folder")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise Misuse(f"will not write over {path}, which is one of the inputs")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise Misuse(f"cannot write {path}: permission denied")


def write(document: str, path: Path | None) -> None:
    """Write as UTF-8, whatever the system's encoding, to `path` or to standard output."""
    if path:
        path.write_text(document, encoding="utf-8")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(document)
