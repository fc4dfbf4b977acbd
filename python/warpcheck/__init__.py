"""Tells whether a CUDA kernel is right, with no GPU.

>>> report = warpcheck.check("scale.cu")
>>> report.verdict, report.findings[0].line
('fault', 7)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warpcheck import laws
    from warpcheck._check import Options, UsageError, assert_correct, check
    from warpcheck._many import Graded, ManyOptions, check_many
    from warpcheck._native.library import load
    from warpcheck._package.api import build
    from warpcheck._report import Check, Finding, Grade, Limitation, Report, Verdict
    from warpcheck._specs.declaration import assume, one_of, size, spec
    from warpcheck._specs.draws import indices, offsets

__all__ = [
    "Check",
    "Finding",
    "Grade",
    "Graded",
    "Limitation",
    "ManyOptions",
    "Options",
    "Report",
    "UsageError",
    "Verdict",
    "assert_correct",
    "assume",
    "build",
    "check",
    "check_many",
    "indices",
    "laws",
    "load",
    "offsets",
    "one_of",
    "size",
    "spec",
]
__version__: str

_MODULES = {
    "_check": "Options UsageError assert_correct check",
    "_many": "Graded ManyOptions check_many",
    "_native.library": "load",
    "_package.api": "build",
    "_report": "Check Finding Grade Limitation Report Verdict",
    "_specs.declaration": "assume one_of size spec",
    "_specs.draws": "indices offsets",
}


def _load(name: str) -> Any:
    """Each name is imported at its first use, since every worker imports this module and needs few."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("warpcheck")
    if name not in __all__:
        raise AttributeError(f"module 'warpcheck' has no attribute '{name}'")
    if name == "laws":
        return importlib.import_module("warpcheck.laws")
    module = next(module for module, names in _MODULES.items() if name in names.split())
    return globals().setdefault(name, getattr(importlib.import_module(f"warpcheck.{module}"), name))


if not TYPE_CHECKING:  # A type checker would then accept any name.
    __getattr__ = _load
