"""Gathers what the tests' reports carry, for the end of the terminal's output and for --warpcheck-json."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import pytest

_MOST_LISTED = 20
_WORST_FIRST = ("fault", "unusable", "inconclusive", "pass")


class Summary:
    def __init__(self, config: pytest.Config, options: argparse.Namespace) -> None:
        self._config = config
        self._file = _destination(config.invocation_params.dir, options)
        self._launches: dict[str, int] = {}  # By test.
        self._skips: dict[str, str] = {}
        self._head: dict[str, Any] = {"format": 1}
        self._entries: dict[str, dict[str, Any]] = {}  # By file.

    def pytest_runtest_logreport(self, report: Any) -> None:
        found = getattr(report, "warpcheck", None)
        if found is None:
            return
        if found["launches"]:
            self._launches[report.nodeid] = self._launches.get(report.nodeid, 0) + found["launches"]
        if found["skip"]:
            self._skips.setdefault(report.nodeid, found["skip"])
        if found["report"]:
            self._head = found["report"]
            self._merge(found["report"]["files"][0])

    pytest_collectreport = pytest_runtest_logreport

    def _merge(self, entry: dict[str, Any]) -> None:
        """Many tests may run one faulty line, in cases of different sizes."""
        old = self._entries.get(entry["file"], entry)
        merged = dict(min(old, entry, key=lambda it: _WORST_FIRST.index(it["verdict"])))
        merged["findings"] = list(
            {_identity(it): it for it in (*entry["findings"], *old["findings"])}.values()
        )
        merged["limitations"] = list(
            {it["what"]: it for it in (*old["limitations"], *entry["limitations"])}.values()
        )
        self._entries[entry["file"]] = merged

    def pytest_sessionfinish(self) -> None:
        if self._file is not None and not hasattr(self._config, "workerinput"):
            report = {**self._head, "files": [entry for _, entry in sorted(self._entries.items())]}
            self._file.write_text(json.dumps(report, indent=2) + "\n")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("warpcheck")
        findings = {_identity(it): it for entry in self._entries.values() for it in entry["findings"]}
        for it in findings.values():
            if label := "known" if "known" in it else "warning" if it["severity"] == "warning" else "":
                write(f"{it['source']}:{it['line']}: {label}: {it['kind']}: {it['message']}", yellow=True)
        listed = list(self._skips.items())[: None if self._config.option.verbose > 0 else _MOST_LISTED]
        for test, reason in listed:
            write(f"{test}: not checked: {reason}")
        if len(listed) < len(self._skips):
            write(f"... and {len(self._skips) - len(listed)} more, which -v lists")
        launches, tests = sum(self._launches.values()), len(self._launches)
        write(
            f"Launches: {launches}. Tests with a launch: {tests}. Skipped by warpcheck: {len(self._skips)}."
        )


def _destination(folder: Path, options: argparse.Namespace) -> Path | None:
    """Refuses now what would fail, or do harm, after the last test."""
    if options.warpcheck_json is None:
        return None
    file: Path = (folder / options.warpcheck_json).resolve()
    is_baseline = options.warpcheck_baseline and file == (folder / options.warpcheck_baseline).resolve()
    if is_baseline or file.suffix == ".py" or file.is_dir():
        raise pytest.UsageError(f"--warpcheck-json names a file to write, and would overwrite {file}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(f"--warpcheck-json cannot write {file}: {error.strerror}") from error
    return file


def _identity(finding: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(finding.get(name) for name in ("fingerprint", "kind", "severity", "source", "line"))
