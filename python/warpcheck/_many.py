"""Grades many solutions: runs `warpcheck check` on a manifest, and reads its lines as they come."""

import json
import os
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warpcheck._check import SharedOptions, StrPath, UsageError, command_line
from warpcheck._program import PROGRAM, environment
from warpcheck._report import Check, Grade, Json

if TYPE_CHECKING:
    from typing_extensions import Unpack

Pair = tuple[StrPath, StrPath] | Mapping[str, Any]

_KEYS = ("problem", "problem_text", "solution", "solution_text", "level", "precision")


class ManyOptions(SharedOptions, total=False):
    """The options of `check_many`."""

    ray: str | None  # A cluster's address, or "auto".
    jobs: int | None
    resume: bool
    timeout: int | None  # In seconds of processor time, for each solution.


@dataclass(frozen=True)
class Graded:
    """The result of one pair."""

    index: int  # Of the pair among those given.
    id: Any  # The pair's own, or else its index.
    grade: Grade
    reason: str
    check: Check = field(repr=False)
    json: Json = field(repr=False)


def check_many(pairs: Iterable[Pair], **options: "Unpack[ManyOptions]") -> Generator[Graded, None, None]:
    """Yields a result for each pair, in the order in which they become known.

    A pair is the paths `(problem, solution)`, or a mapping with the keys of a manifest's line. Each solution
    runs in a sandbox unless `sandbox=False`. Results are kept in `out`, so the same call resumes after a
    kill. Closing the generator ends the checks. It raises UsageError for a wrong option or pair, or where
    there is no sandbox or no cluster.
    """
    given: dict[str, Any] = dict(options)
    turned_off = [f"--no-{name}" for name in ("sandbox", "resume") if given.pop(name, None) is False]
    with tempfile.TemporaryDirectory(prefix="warpcheck-") as folder:
        manifest, log = Path(folder, "pairs.jsonl"), Path(folder, "log")
        words = command_line("check_many", ManyOptions, [str(manifest), "--jsonl=-", *turned_off], given)
        ids = _write(manifest, pairs)
        if not ids:
            return
        with (
            log.open("wb") as text,
            subprocess.Popen(
                words,
                executable=PROGRAM,
                env=environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=text,
            ) as process,
        ):
            assert process.stdout is not None
            try:
                for line in process.stdout:
                    if line.endswith(b"\n"):
                        entry = json.loads(line)
                        index, entry["id"] = entry["id"], ids.pop(entry["id"])
                        yield Graded(
                            index, entry["id"], entry["grade"], entry["reason"], Check.from_json(entry), entry
                        )
            except BaseException:
                # Unlike a kill, this lets it end its workers and remove its temporary files.
                process.terminate()
                process.communicate()
                raise
        if ids:
            raise _failure(process.returncode, log.read_text(errors="replace"), f"{manifest}:")


def _write(manifest: Path, pairs: Iterable[Pair]) -> dict[int, Any]:
    """Returns each pair's id by its index."""
    ids = {}
    with manifest.open("w", encoding="utf-8", errors="replace") as lines:
        for index, pair in enumerate(pairs):
            if isinstance(pair, (tuple, list)) and len(pair) == 2:
                pair = dict(zip(("problem", "solution"), pair, strict=True))
            if not isinstance(pair, Mapping):
                raise UsageError(f"pair {index} is neither (problem, solution) nor a mapping")
            entry = {key: pair[key] for key in _KEYS if pair.get(key) is not None}
            entry |= {key: os.path.abspath(entry[key]) for key in ("problem", "solution") if key in entry}
            print(json.dumps(entry, ensure_ascii=False), file=lines)
            ids[index] = pair.get("id", index)
    return ids


def _failure(code: int, text: str, place: str) -> Exception:
    """`place` starts a message about a line of the manifest."""
    message = f"\n{text}".rpartition("\nwarpcheck: ")[2].strip()
    if code != 2:
        return RuntimeError(
            f"warpcheck ended with status {code} before every pair had a result: {message[-400:]}"
        )
    if message.startswith(place):
        line, _, cause = message.removeprefix(place).partition(": ")
        message = f"pair {int(line) - 1}: {cause}"
    return UsageError(message)
