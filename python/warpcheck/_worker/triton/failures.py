"""Tells whose fault it is that a kernel does not compile, or does not fit the card."""

from __future__ import annotations

from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources

from warpcheck._common import script

from ..harness.errors import Blame, Diagnosis
from ..harness.session import Line
from . import record, sources

# What Triton's own checks raise: of a size that is no power of two, say. Like PyTorch's, they are refusals.
_CHECKS = (CompileTimeAssertionFailure, OutOfResources, ValueError, AssertionError, RuntimeError)
_OF_A_CARD = ("architecture", "capability", "sm_", "SM90", "SM100", "out of resource")


def note(error: Exception, kernel: str) -> None:
    error.__dict__["warpcheck_kernel"] = kernel


def diagnose(error: BaseException, line: Line) -> Diagnosis | None:
    kernel = error.__dict__.get("warpcheck_kernel")
    if kernel is None and not isinstance(error, OutOfResources):
        return None
    # There is one error for each function on the way, and then the cause.
    while isinstance(error, CompilationError):
        line = place if (place := sources.line_of(error)).number else line
        if (cause := error.__cause__ or error.__context__) is None:
            break
        error = cause
    if isinstance(error, CompilationError):
        # One that is raised for no node has its message in place of the source.
        unexplained = "a tl.static_assert fails" if hasattr(error.node, "lineno") else error.src
        reason = (error.error_message or unexplained).strip().partition("\n")[0]
    else:
        reason = script.brief(error).rstrip(".")
    what = f"compile {kernel}" if kernel else "launch the kernel"
    message = f"{record.compiler()} cannot {what}: {reason}"
    if any(word in reason for word in _OF_A_CARD):
        message += "; --arch chooses another card"
    elif isinstance(error, AttributeError) and type(error.obj) is int:
        message += (
            "; an integer argument that equals 1 becomes a constant, so use tl.cast, or do_not_specialize"
        )
    with record.amended() as it:
        it.error, it.error_line = message, line
    return Diagnosis(Blame.REFUSAL if isinstance(error, _CHECKS) else Blame.MISTAKE, message, line)
