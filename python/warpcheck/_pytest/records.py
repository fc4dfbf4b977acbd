"""Turns what the executor has recorded into a report. The program does that, as it does after `run`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from os import listdir, rename
from pathlib import Path
from subprocess import DEVNULL, run  # By name, since a test may have mocked its module's.
from tempfile import mkdtemp
from typing import Any, NamedTuple

from warpcheck._program import PROGRAM
from warpcheck._worker.harness import session
from warpcheck._worker.harness.bridge import command

_SCRATCH = Path(session.SCRATCH)


class Record(NamedTuple):
    report: dict[str, Any]  # The JSON report, which has one entry.
    text: str

    @property
    def entry(self) -> dict[str, Any]:
        entry: dict[str, Any] = self.report["files"][0]
        return entry


class Unreported(Exception):
    """The program has refused its options, or failed."""


def take(file: str, options: Sequence[str], folder: Path) -> Record | None:
    """All that was recorded since the last call, as found in `file`. Paths are shown relative to `folder`."""
    if not _events():
        return None
    command(b"record_statistics")
    return report(_events(), file, options, folder)


def discard() -> None:
    for name in _events():
        (_SCRATCH / name).unlink()


def report(events: Sequence[str], file: str, options: Sequence[str], folder: Path) -> Record:
    recording = Path(mkdtemp(dir=_SCRATCH))
    shutil.copy(_SCRATCH / "orders", recording)
    for name in events:
        rename(_SCRATCH / name, recording / name)
    arguments = [str(PROGRAM), "run", "--recorded", str(recording), "--json", "-", *options, "--", file]
    ran = run(arguments, cwd=folder, stdin=DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    shutil.rmtree(recording)
    if not ran.stdout:
        raise Unreported(ran.stderr.strip())
    return Record(json.loads(ran.stdout), ran.stderr.strip())


def _events() -> list[str]:
    return [name for name in listdir(_SCRATCH) if name.endswith(".events")]
