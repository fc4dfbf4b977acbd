"""Tells whether a CUDA kernel is right, with no GPU.

>>> report = warpcheck.check("scale.cu")
>>> report.verdict, report.findings[0].line
('fault', 7)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpcheck._check import Options, UsageError, assert_correct, check
    from warpcheck._native.library import load
    from warpcheck._report import Check, Finding, Limitation, Report, Verdict

__all__ = [
    "Check",
    "Finding",
    "Limitation",
    "Options",
    "Report",
    "UsageError",
    "Verdict",
    "assert_correct",
    "check",
    "load",
]
__version__: str


def _load(name: str) -> Any:
    """The API is imported at its first use, since every worker imports this module and needs none of it."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("warpcheck")
    if name == "load":
        return importlib.import_module("warpcheck._native.library").load
    if name not in __all__:
        raise AttributeError(f"module 'warpcheck' has no attribute '{name}'")
    api = vars(importlib.import_module("warpcheck._check")) | vars(
        importlib.import_module("warpcheck._report")
    )
    globals().update({it: api[it] for it in __all__ if it in api})
    return api[name]


if not TYPE_CHECKING:  # A type checker would then accept any name.
    __getattr__ = _load
