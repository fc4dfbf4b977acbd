"""Notices a solution that changes, or looks into, the code that would judge or time it.

It shares a process with the solution, so it sees the usual ways and not every way.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import operator
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..harness import lines, session
from ..harness.session import Line, LoadError
from . import posing

_SEARCHES = {
    gc: ("get_objects", "get_referrers"),
    inspect: ("currentframe", "stack"),
    sys: ("_getframe", "_current_frames"),
}
_OF_PYTHON = ("__annotate__", "__annotate_func__")  # It sets these late.
_COMPILER = tuple(os.path.join(os.path.dirname(torch.__file__), it, "") for it in ("_dynamo", "_inductor"))
_getframe = sys._getframe


@dataclass
class _Watched:
    name: str
    holder: Any  # A module or a class.
    originals: dict[str, Any]
    read: operator.attrgetter[Any]  # All of them at once.
    seen: tuple[Any, ...]


_watched: list[_Watched] = []


def watch() -> None:
    """Call it before the file's first statement."""
    if not posing.PROBLEM:
        return
    for module, names in _SEARCHES.items():
        vars(module).update(
            {name: _guarded(f"{module.__name__}.{name}", vars(module)[name]) for name in names}
        )
    holders = {name: it for name, it in sys.modules.items() if name.startswith("warpcheck._worker.")}
    holders |= {it.__name__: it for it in (time, torch, torch.cuda, torch.nn.functional, torch.testing)}
    classes = {
        "torch.Tensor": torch.Tensor,
        "torch.cuda.Event": torch.cuda.Event,
        "torch.nn.Module": torch.nn.Module,
    }
    for name, holder in {**holders, **classes}.items():
        found = _attributes(holder)
        originals = {key: it for key, it in found.items() if inspect.isroutine(it) or inspect.isclass(it)}
        if originals:
            read = operator.attrgetter("__class__", *originals)
            _watched.append(_Watched(name, holder, originals, read, read(holder)))


def verify() -> None:
    """Ends the worker if the file has replaced something."""
    for watched in _watched:
        with contextlib.suppress(AttributeError):
            if watched.read(watched.holder) == watched.seen:
                continue
        found = _attributes(watched.holder)
        for key, original in watched.originals.items():
            if not _may_stand_for(now := found.get(key), original):
                code = _code_of(now)
                line = Line(code.co_filename, code.co_firstlineno) if code else session.NOWHERE
                session.fail(
                    LoadError(f"the file replaces {watched.name}.{key}, which judges or times it", line)
                )
        watched.seen = watched.read(watched.holder)


def verify_results(results: Sequence[Any]) -> None:
    """A subclass can put its work off until the result is compared, which no timer sees."""
    for result in results if posing.PROBLEM else ():
        if isinstance(result, torch.Tensor) and type(result) not in (torch.Tensor, torch.nn.Parameter):
            session.fail(LoadError(f"forward returns a subclass of Tensor, {type(result).__name__}"))


def _attributes(holder: Any) -> dict[str, Any]:
    """As they are stored, those that a class inherits among them."""
    owners = holder.__mro__[::-1] if isinstance(holder, type) else [holder]
    return {key: it for owner in owners for key, it in vars(owner).items() if key not in _OF_PYTHON}


def _code_of(function: Any) -> Any:
    return getattr(getattr(function, "__func__", function), "__code__", None)


def _may_stand_for(now: Any, original: Any) -> bool:
    """PyTorch wraps some of its own functions late, and so does the worker."""
    if now is original:
        return True
    code = _code_of(now)
    if code is None or lines.is_users(code.co_filename) or code.co_filename.startswith("<"):
        return False
    # Its compiler gives Module a constructor of another name.
    if lines.is_ours(code.co_filename) or code.co_filename.startswith(_COMPILER):
        return True
    return getattr(now, "__name__", None) == getattr(original, "__name__", "")


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        caller = _getframe(1)
        if lines.is_users(caller.f_code.co_filename):
            message = f"warpcheck lacks a way to vouch for a file that looks into its caller, with {name}"
            session.fail(LoadError(message, Line(caller.f_code.co_filename, caller.f_lineno), our_limit=True))
        # These three count frames from their caller's.
        if function is _getframe:
            return _getframe(1 + (args[0] if args else 0))
        if name == "inspect.currentframe":
            return caller
        found = function(*args, **kwargs)
        return found[1:] if name == "inspect.stack" else found

    return guarded
