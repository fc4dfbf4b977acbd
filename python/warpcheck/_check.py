"""Runs `warpcheck check`, and reads its report."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from warpcheck._program import PROGRAM, command_name, environment
from warpcheck._report import Check, Grade, Report, Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

StrPath = str | os.PathLike[str]

_VERDICTS: dict[int, Verdict] = {0: "pass", 1: "fault", 2: "unusable", 3: "inconclusive"}


class SharedOptions(TypedDict, total=False):
    """The options of `warpcheck check`, under the same names. None leaves one out."""

    require: Grade | None
    precision: Literal["fp32", "fp16", "bf16"] | None
    sandbox: bool
    allow: str | Sequence[str] | None
    domains: str | Sequence[str] | None
    strict: bool
    baseline: StrPath | None
    full: bool
    seed: int | None
    cases: int | None
    arch: int | None
    backend: Literal["auto", "cpu", "gpu"] | None
    out: StrPath | None
    html: StrPath | None
    junit: StrPath | None
    sarif: StrPath | None
    arguments: Sequence[str]  # Any other words of the command line.
    nvcc_flags: Sequence[str]


class Options(SharedOptions, total=False):
    """The options of `check`."""

    op: str | None
    ref: StrPath | None
    timeout: float | None  # In seconds.


class UsageError(ValueError):
    """An option is wrong, so nothing was checked."""


def check(file: StrPath, **options: "Unpack[Options]") -> Report:
    """Checks one file. A file that is wrong or does not build gives a report, and raises nothing.

    Raises UsageError for a wrong option, and subprocess.TimeoutExpired.
    """
    path = os.fspath(file)
    words = [f"./{path}" if path.startswith("-") else path, "--json=-"]
    given = {**options, "timeout": None}
    code, output, text = _run(command_line("check", Options, words, given), options.get("timeout"))
    if code == 2 and not output:
        raise UsageError(text.strip().removeprefix("warpcheck: "))
    if code not in _VERDICTS or not output:
        raise RuntimeError(f"warpcheck ended with status {code} and no report: {text.strip()}")
    report = json.loads(output)
    return Report(_VERDICTS[code], tuple(Check.from_json(each) for each in report["files"]), text, report)


def assert_correct(file: StrPath, **options: "Unpack[Options]") -> Report:
    """As `check`, but any verdict other than a pass raises AssertionError with the findings."""
    __tracebackhide__ = True  # Makes pytest show the caller's line.
    report = check(file, **options)
    if not report:
        raise AssertionError(f"{os.fspath(file)}: {report.verdict}\n\n{report}")
    return report


def command_line(function: str, known: type, first: list[str], options: Mapping[str, Any]) -> list[str]:
    """`known` is the type of the function's options."""
    words = [command_name(), "check", *first]
    for name, value in options.items():
        if name not in known.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument '{name}'")
        if name in ("arguments", "nvcc_flags") and isinstance(value, str):
            raise TypeError(f"{name} takes a list of words, not one string")
        if name in ("arguments", "nvcc_flags") or value is None or value is False:
            continue
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif isinstance(value, Sequence) and not isinstance(value, str):
            value = ",".join(value)
        if value == "":
            raise UsageError(f"{name} is empty")
        words.append(f"--{name}" if value is True else f"--{name}={value}")
    return [*words, *options.get("arguments", ()), "--", *options.get("nvcc_flags", ())]


def _run(words: list[str], timeout: float | None) -> tuple[int, str, str]:
    with subprocess.Popen(
        words,
        executable=PROGRAM,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, text = process.communicate(timeout=timeout)
        except BaseException:
            # Unlike a kill, this lets it end its workers and remove its temporary files.
            process.terminate()
            process.communicate()
            raise
    return process.returncode, output, text
