"""Tells whether a CUDA kernel is right, with no GPU.

>>> report = warpcheck.check("scale.cu")
>>> report.verdict, report.findings[0].line
('fault', 7)
"""

from importlib.metadata import version

from warpcheck._check import Options, UsageError, assert_correct, check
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
]
__version__ = version("warpcheck")
