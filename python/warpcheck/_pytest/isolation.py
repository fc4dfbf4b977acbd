"""Runs the tests in a forked process, so that a crash fails one test and the rest go on in a new process.

One process runs test after test, and so keeps its fixtures and its compiled kernels. It sends what it would
have logged to its parent, where the terminal, JUnit and pytest-xdist take it as usual.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import multiprocessing
import os
import pickle
import random
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import pytest

_LOGGING_HOOKS = {
    *("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish"),
    "pytest_warning_recorded",
}
_PR_SET_PDEATHSIG = 1


class Isolation:
    def __init__(
        self, config: pytest.Config, explain: Callable[[pytest.Item, str, str], pytest.TestReport]
    ) -> None:
        self._config = config
        self._explain = explain
        self._child = 0
        self._is_child = False
        self._is_testing = False
        self._line: Connection
        # No hook can keep the wrappers of other plugins from running, and they belong beside the test alone.
        self._call_hook = config.pluginmanager._inner_hookexec
        config.pluginmanager._inner_hookexec = self._intercept

    def _intercept(self, name: str, methods: Any, arguments: Mapping[str, Any], first_result: bool) -> Any:
        if name == "pytest_runtest_protocol" and not self._is_child:
            return self._delegate(arguments["item"], arguments["nextitem"])
        if name in _LOGGING_HOOKS and self._is_child:
            self._line.send((name, {key: self._packed(value) for key, value in arguments.items()}))
            return []
        return self._call_hook(name, methods, arguments, first_result)

    def _packed(self, value: Any) -> Any:
        if isinstance(value, pytest.TestReport):
            value.user_properties = [(name, _or_text(it)) for name, it in value.user_properties]
            data = self._config.hook.pytest_report_to_serializable(config=self._config, report=value)
            return {name: _or_text(it) for name, it in data.items()}
        if isinstance(value, warnings.WarningMessage):
            category = value.category if _travels(value.category) else UserWarning
            message = value.message if _travels(value.message) else UserWarning(str(value.message))
            return warnings.WarningMessage(message, category, value.filename, value.lineno)
        return value

    def _delegate(self, item: pytest.Item, following: pytest.Item | None) -> bool:
        if not self._child:
            self._fork(item.session)
        self._is_testing = True
        with contextlib.suppress(BrokenPipeError):
            self._line.send((id(item), id(following)))
        phase: str | None = "start"
        while message := self._receive():
            name, arguments = message
            if name == "done":
                self._is_testing = False
                return True
            if name == "raise":
                self._is_testing = False
                raise arguments
            if name == "pytest_runtest_logreport":
                data = arguments["report"]
                report = self._config.hook.pytest_report_from_serializable(config=self._config, data=data)
                arguments = {"report": report}
                if report.when != "call" or type(report) is pytest.TestReport:  # Else it is a subtest's.
                    phase = "call" if report.when == "setup" and report.passed else "teardown"
            elif name == "pytest_runtest_logstart":
                phase = "setup"
            hook = getattr(item.ihook, name)
            hook.call_historic(kwargs=arguments) if hook.is_historic() else hook(**arguments)
        self._log_crash(item, phase)
        return True

    def _receive(self) -> Any:
        """Nothing once the child has ended. A process that it started may still hold the line open."""
        while not self._line.poll(0.2):
            if (
                os.waitid(os.P_PID, self._child, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                and not self._line.poll()
            ):
                return None
        try:
            return self._line.recv()
        except (EOFError, OSError):
            return None

    def _log_crash(self, item: pytest.Item, phase: str | None) -> None:
        code = self._reap(kill=False)
        how = f"exits with status {code}" if code >= 0 else f"is killed by {signal.Signals(-code).name}"
        hooks = item.ihook
        if phase == "start":
            hooks.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            phase = "setup"
        report = self._explain(item, phase or "teardown", how)
        # The files that capture output are shared with the child.
        if capture := self._config.pluginmanager.get_plugin("capturemanager"):
            printed = zip(("stdout", "stderr"), capture.read_global_capture(), strict=True)
            report.sections += [(f"Captured {name} {phase}", text) for name, text in printed if text]
        hooks.pytest_runtest_logreport(report=report)
        if phase != "teardown":
            nothing = pytest.CallInfo.from_call(lambda: None, "teardown")
            hooks.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(item, nothing))
        hooks.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _fork(self, session: pytest.Session) -> None:
        ours, theirs = multiprocessing.Pipe()
        _flush()
        gc.freeze()  # A collection after the fork would copy every page that holds an object.
        state = random.getstate()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # That pytest-xdist has a thread.
            self._child = os.fork()
        self._line = ours if self._child else theirs
        (theirs if self._child else ours).close()
        if not self._child:
            random.setstate(state)  # A fork seeds it anew.
            self._serve(session)
        gc.unfreeze()

    def _serve(self, session: pytest.Session) -> NoReturn:
        self._is_child = True
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        items = {id(it): it for it in session.items}
        try:
            with contextlib.suppress(EOFError, KeyboardInterrupt):
                while request := self._line.recv():
                    self._line.send(self._run(items[request[0]], items.get(request[1])))
            session._setupstate.teardown_exact(None)  # After -x, fixtures are still up.
            if coverage := getattr(sys.modules.get("coverage"), "Coverage", None):
                coverage.current() and coverage.current().save()
        except BaseException:
            traceback.print_exc()
        finally:
            _flush()
            os._exit(0)

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> tuple[str, BaseException | None]:
        try:
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except pytest.exit.Exception as error:
            return "raise", pytest.exit.Exception(error.msg, error.returncode)
        except KeyboardInterrupt:
            return "raise", KeyboardInterrupt()
        except BaseException:
            return "raise", RuntimeError(traceback.format_exc())
        return "done", None

    def _reap(self, *, kill: bool) -> int:
        if kill:
            os.kill(self._child, signal.SIGKILL)
        self._line.close()
        _, status = os.waitpid(self._child, 0)
        self._child, self._is_testing = 0, False
        return os.waitstatus_to_exitcode(status)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Any:
        try:
            return (yield)
        finally:
            if self._child:
                with contextlib.suppress(BrokenPipeError):
                    self._line.send(None)
                # After Ctrl-C it may be in the midst of a launch.
                self._reap(kill=self._is_testing and not self._line.poll(2))


def _travels(value: Any) -> bool:
    """Whether the parent can make the value again without importing or running a test's own code."""
    kind = value if isinstance(value, type) else type(value)
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return False
    return kind.__module__ in ("builtins", "pytest")


def _or_text(value: Any) -> Any:
    return value if _travels(value) else str(value)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    ctypes.CDLL(None).fflush(None)
