"""What a package's setup.py would compile and link, as plain data."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Unit(NamedTuple):
    source: str
    flags: list[str]
    compiler: str


class Extension(NamedTuple):
    file: Path  # Below Plan.installed. It is empty until something builds it.
    units: list[Unit]
    link_flags: list[str]


class Plan(NamedTuple):
    tree: Path  # The user's folder.
    copy: Path  # Where setup.py ran, and the units' sources are.
    installed: Path  # What an installation would put on the path. An unchanged file is a link into `tree`.
    extensions: list[Extension]

    def module_of(self, extension: Extension) -> str:
        *packages, file = extension.file.relative_to(self.installed).parts
        return ".".join([*packages, file.partition(".")[0]])


class BuildError(RuntimeError):
    """The package cannot be built. `line` is a file and a number."""

    def __init__(self, message: str, line: tuple[str, int] = ("", 0), our_limit: bool = False) -> None:
        super().__init__(message)
        self.line = line
        self.our_limit = our_limit
