"""Runs each phase of a test as a part of its own on the device, and makes an outcome of what is found."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from warpcheck._worker.harness import errors, session
from warpcheck._worker.harness.bridge import command
from warpcheck._worker.harness.errors import Blame, Refusal
from warpcheck._worker.program import parts

from . import records
from .records import Record

_Outcome = Any  # The exception of pytest.fail or of pytest.skip.


class Skipped(session.Unjudged, pytest.skip.Exception):  # type: ignore[misc, unused-ignore]
    """pytest knows what to do with a skip wherever it comes from: a fixture, a module or a test."""

    __module__ = "builtins"  # A reason starts with the class's name, and pytest removes only this one.

    def __init__(self, reason: str) -> None:
        pytest.skip.Exception.__init__(self, reason, allow_module_level=True, _use_item_location=True)


class Device:
    def __init__(self, config: pytest.Config, options: argparse.Namespace) -> None:
        self._folder = config.invocation_params.dir
        self._seconds = options.warpcheck_budget
        self._options = ["--strict"] * options.warpcheck_strict
        if options.warpcheck_baseline is not None:
            self._options += ["--baseline", options.warpcheck_baseline]
            try:
                records.report([], "conftest.py", self._options, self._folder)
            except records.Unreported as error:
                raise pytest.UsageError(str(error)) from error
        session.unjudged = Skipped
        for name, module in list(sys.modules.items()):
            if name.startswith("warpcheck._worker."):
                vars(module)["__tracebackhide__"] = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        parts.begin(self._seconds)
        return (yield)

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """The innermost wrapper, so that marks such as xfail see the outcome as the test's own."""
        launches = command(b"launches")
        record = self._take(item)
        report = yield  # Only now does `call` have what a unittest.TestCase raised.
        if outcome := _outcome_of(record, call):
            call.excinfo = pytest.CallInfo.from_call(lambda: _raise(outcome), call.when).excinfo
            report = pytest.TestReport.from_item_and_call(item, call)
        records.discard()  # Showing a failure's tensors reads them.
        return _annotated(report, record, outcome, launches)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        parts.begin(self._seconds)
        report = yield
        record = self._take(collector)
        outcome = _outcome_of(record, getattr(report, "call", None))
        if isinstance(outcome, Skipped):
            skip = (str(collector.path), 1, f"Skipped: {outcome.msg}")
            report = pytest.CollectReport(collector.nodeid, "skipped", skip, [])
        elif outcome:
            report = pytest.CollectReport(collector.nodeid, "failed", outcome.msg, [])
        return _annotated(report, record, outcome, 0)

    def explain_crash(self, item: pytest.Item, when: Any, how: str) -> pytest.TestReport:
        """For a test whose process has ended."""
        record = self._take(item)
        outcome = _outcome_of(record, None) or _failure(f"crash: the test's process {how}")
        call = pytest.CallInfo.from_call(lambda: _raise(outcome), when)
        return _annotated(pytest.TestReport.from_item_and_call(item, call), record, outcome, 0)

    def _take(self, node: pytest.Item | pytest.Collector) -> Record | None:
        return records.take(os.path.relpath(node.path, self._folder), self._options, self._folder)


def _raise(outcome: _Outcome) -> NoReturn:
    raise outcome


def _failure(text: str) -> _Outcome:
    return pytest.fail.Exception(text, pytrace=False)


def _annotated(report: Any, record: Record | None, outcome: _Outcome | None, launches: int) -> Any:
    """A report's attributes travel with it to the process that prints the summary."""
    report.warpcheck = {
        "launches": launches,
        "report": record and record.report,
        "skip": outcome.msg if isinstance(outcome, Skipped) else None,
    }
    return report


def _outcome_of(record: Record | None, call: pytest.CallInfo[Any] | None) -> _Outcome | None:
    """Nothing if the test's own outcome stands."""
    error = call.excinfo.value if call is not None and call.excinfo is not None else None
    if isinstance(error, pytest.Collector.CollectError):
        error = error.__cause__
    outcome = None if record is None else _recorded_outcome(record, error)
    if error is None:
        return outcome
    if isinstance(outcome, Skipped):
        # pytest keeps a fixture's error, and raises it again for each test that needs the fixture.
        with contextlib.suppress(AttributeError):
            vars(error)["warpcheck_skip"] = outcome.msg
    if outcome is not None:
        return outcome
    if isinstance(error, Skipped) or "warpcheck_skip" in vars(error):
        return Skipped(vars(error).get("warpcheck_skip", str(error)))
    if isinstance(error, Exception) and (diagnosis := errors.diagnose(error)).blame is Blame.OURS:
        return Skipped(f"warpcheck lacks {diagnosis.message}")
    return None


def _recorded_outcome(record: Record, error: BaseException | None) -> _Outcome | None:
    entry = record.entry
    if entry["verdict"] == "unusable":
        return _failure(record.text)
    if entry["verdict"] == "fault":
        return _failure(record.text.rpartition("\n")[0].rstrip())  # The last line is the verdict.
    if entry["limitations"]:
        return Skipped(f"warpcheck lacks {entry['limitations'][0]['what']}")
    if isinstance(error, Refusal) and any(it["severity"] == "fault" for it in entry["findings"]):
        return Skipped(f"a known fault ends it with: {error}")
    if entry["verdict"] == "inconclusive" and not entry["findings"]:  # A build is beyond us.
        return Skipped(entry["message"])
    return None
