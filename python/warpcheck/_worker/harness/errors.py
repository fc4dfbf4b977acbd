"""Tells whose fault an exception is."""

from __future__ import annotations

import dis
import enum
import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from warpcheck._common import lazy_torch, script

from . import lines, session
from .session import NOWHERE, Line

# Other ways to a GPU, which never reach our runtime.
FOREIGN_PACKAGES = ("cupy", "pycuda", "numba", "cuda", "cutlass", "tilelang")

_TORCH_CUDA = os.path.join("torch", "cuda", "")


class Refusal(RuntimeError):
    """What an extension threw, or what PyTorch would raise on a GPU."""


class BadArguments(TypeError):
    """A bound function was called with arguments that it does not take."""


class WrongGradient(Exception):
    """Autograd rejects what a backward pass returns: too few gradients, or one of the wrong shape."""


class Lacking(Exception):
    """A limit of ours. Its text reads after "warpcheck lacks"."""


class Blame(enum.Enum):
    REFUSAL = enum.auto()  # The user's code declined, itself or through PyTorch's checks.
    MISTAKE = enum.auto()  # The user's code broke.
    OURS = enum.auto()


class Diagnosis(NamedTuple):
    blame: Blame
    message: str
    line: Line


# Each may know more of an error than its traceback tells. It also gets the user's line.
diagnosers: list[Callable[[BaseException, Line], Diagnosis | None]] = []


def in_pytorch(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Does what the user asked for. What this raises is PyTorch's answer to them, and no error of ours."""
    return function(*args, **kwargs)


def place(error: BaseException, line: Line) -> None:
    """Notes the line of C++ at which an error arose, which no traceback shows."""
    if line.number and not line.file.startswith(session.LIB_DIR):
        error.__dict__.setdefault("warpcheck_line", line)


def diagnose(error: BaseException) -> Diagnosis:
    line = NOWHERE
    # The innermost frame that is the user's or ours decides.
    ours = raised = in_library = about_cuda = False
    link = error.__traceback__
    while link is not None:
        code = link.tb_frame.f_code
        if lines.is_users(code.co_filename):
            line = Line(code.co_filename, link.tb_lineno)
            ours = in_library = about_cuda = False
            raised = dis.opname[code.co_code[link.tb_lasti]] == "RAISE_VARARGS"
        elif lines.is_ours(code.co_filename) and code.co_filename != lazy_torch.__file__:
            in_library = code is in_pytorch.__code__
            ours, raised = not in_library, False
        else:
            in_library = True
            about_cuda = about_cuda or _TORCH_CUDA in code.co_filename
        link = link.tb_next
    line = error.__dict__.get("warpcheck_line", line)
    for diagnoser in diagnosers:
        if diagnosis := diagnoser(error, line):
            return diagnosis

    text, named = script.first_line(error), script.brief(error)
    if isinstance(error, Refusal):
        return Diagnosis(Blame.REFUSAL, text, line)
    if isinstance(error, Lacking):
        return Diagnosis(Blame.OURS, text, line)
    if isinstance(error, BadArguments):
        return Diagnosis(Blame.MISTAKE, f"TypeError: {text}", line)
    if isinstance(error, WrongGradient):
        return Diagnosis(Blame.MISTAKE, text, line)
    if isinstance(error, SystemExit):
        return Diagnosis(Blame.MISTAKE, f"the code called exit({text})", line)
    if raised:
        return Diagnosis(Blame.REFUSAL, named, line)
    if isinstance(error, ImportError) and (error.name or "").partition(".")[0] in FOREIGN_PACKAGES:
        return Diagnosis(Blame.OURS, f"support for kernels written with {error.name}", line)
    if ours:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        inside = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        return Diagnosis(Blame.OURS, f"a way to run this line ({named}, in {inside})", line)
    if (about_cuda and not isinstance(error, ValueError)) or _is_about_the_machine(error):
        return Diagnosis(Blame.OURS, f"a stand-in for this use of the GPU ({named.partition('. ')[0]})", line)
    if in_library and isinstance(error, (RuntimeError, IndexError, ValueError, AssertionError)):
        return Diagnosis(Blame.REFUSAL, named, line)
    return Diagnosis(Blame.MISTAKE, named, line)


def _is_about_the_machine(error: BaseException) -> bool:
    """PyTorch sees CPU tensors alone, so what it says of CUDA or of the CPU it would not say on a GPU."""
    if isinstance(error, (MemoryError, NotImplementedError)):
        return True
    text = str(error)
    if isinstance(error, ImportError):
        return error.name == "torch._C"
    if isinstance(error, AttributeError):
        return "torch._C" in text or type(error.obj).__module__.startswith("warpcheck.")
    if isinstance(error, AssertionError):  # Any other may be a test's, in its author's words.
        return text.startswith("Torch not compiled")
    marks = ("CUDA", "NVIDIA", "NCCL", "torch.cuda", "CPU", "_cpu", "not implemented for")
    return isinstance(error, (RuntimeError, TypeError)) and any(mark in text for mark in marks)


def report_if_ours(error: Exception) -> None:
    """Ends the call now if the error is ours, before the user's code can catch it and take another path."""
    diagnosis = diagnose(error)
    if diagnosis.blame is Blame.OURS:
        session.lack(diagnosis.message, lines.current())
