"""Stands in for torch.compile and TorchScript, whose code would bypass the modes."""

from __future__ import annotations

from typing import Any

import torch

from ..harness import lines, session
from ..tensors import buffers

_script = torch.jit.script


class _Lacking(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Makes a call inconclusive, and only one that uses it."""

    def __init__(self, what: str) -> None:
        super().__init__()
        self.what = what

    def forward(self, *_args: Any, **_kwargs: Any) -> Any:
        session.lack(self.what, lines.current())


def install() -> None:
    vars(torch).update(compile=_compile)
    vars(torch.jit).update(script=_checked_script, trace=_trace, trace_module=_trace)
    # The code that Inductor writes allocates with this, and people paste that code into files of their own.
    torch._C._dynamo.guards._empty_strided_cuda = lambda shape, strides, dtype: torch.empty_strided(
        shape, strides, dtype=dtype, device="cuda"
    )


def _compile(model: Any = None, *_args: Any, **_options: Any) -> Any:
    """Compiled code means the same as the code that it came from."""
    return _compile if model is None else model


def _checked_script(code: Any, *args: Any, **kwargs: Any) -> Any:
    """So does TorchScript, if it takes the code. It takes none that calls a bound function."""
    try:
        with session.busy(), buffers.plain():
            vars(torch.jit).update(script=_script)  # It calls itself by this name.
            _script(code, *args, **{"_frames_up": 1, **kwargs})
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        return _Lacking(f"a way to run code that torch.jit.script refuses here ({reason})")
    finally:
        vars(torch.jit).update(script=_checked_script)
    return code


def _trace(*_args: Any, **_kwargs: Any) -> Any:
    return _Lacking("torch.jit.trace, which keeps the example's branches and misses what kernels write")
