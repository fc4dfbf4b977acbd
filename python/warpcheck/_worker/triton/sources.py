"""Ties compiled code to the user's lines."""

from __future__ import annotations

import hashlib
import os
import re
from typing import Any

import torch
import triton
from triton.runtime.jit import JITCallable

import warpcheck

from ..harness.errors import in_pytorch
from ..harness.session import NOWHERE, Line

LIBRARIES = tuple(it.__path__[0] + os.sep for it in (torch, triton, warpcheck))
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"(.*)"', re.MULTILINE)
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(r"^\s*\.loc\s.*", re.MULTILINE)
_INLINED = re.compile(r"^\s*\.loc\s+(\d+ \d+ \d+)\s+//[^@\n]*(@\[.*)$", re.MULTILINE)
_CALLER = re.compile(r"@\[ (.+?):(\d+)(?::(\d+))?(?= [@\]])")

# The line of `def`, by the function's text, which is all that Triton's errors have.
_definitions: dict[str, Line] = {}


def has_ignore_comments() -> bool:
    """In any of the user's kernels."""
    return any("warpcheck:" in text for text in _definitions)


def install() -> None:
    define, key = JITCallable.__init__, JITCallable.cache_key.fget

    def noting(function: Any, *args: Any) -> None:
        in_pytorch(define, (function, *args), {})
        file = function.fn.__code__.co_filename
        if not file.startswith(LIBRARIES):
            decorators = len(function.raw_src) - len(function.src.splitlines())
            _definitions[function.src] = Line(file, function.starting_line_number + decorators)

    def placed_key(function: Any) -> str:
        """PTX names files and lines. Triton's key covers neither the file nor the decorators' lines."""
        place = (function.fn.__code__.co_filename, len(function.raw_src))
        return hashlib.sha256(f"{in_pytorch(key, (function,), {})}{place!a}".encode()).hexdigest()

    JITCallable.__init__, JITCallable.cache_key = noting, property(placed_key)


def line_of(error: Any) -> Line:
    """Of a CompilationError, unless it is in a library."""
    file, first = _definitions.get(error.src, NOWHERE)
    return Line(file, first + getattr(error.node, "lineno", 1) - 1) if first else NOWHERE


def with_true_lines(ptx: str) -> str:
    """Mends two things in the .loc directives.

    In inline assembly, which all loads and stores are, LLVM adds the assembly's own line to the source's. And
    in older versions only a comment says where a line was inlined, where PTX has inlined_at (§11.5.4).
    """
    ptx = _INLINE_ASSEMBLY.sub(lambda it: _LOCATION.sub("", it[0]), ptx)
    files = {os.path.basename(path): number for number, path in reversed(_FILE.findall(ptx))}

    def spelt_out(directive: re.Match[str]) -> str:
        callers = _CALLER.findall(directive[2])
        chain = [
            directive[1],
            *(f"{files[f]} {line} {column or 0}" for f, line, column in callers if f in files),
        ]
        inlined = [
            f".loc {inner}, inlined_at {outer}" for inner, outer in zip(chain, chain[1:], strict=False)
        ]
        return "\n".join([f".loc {chain[-1]}", *reversed(inlined)])

    return _INLINED.sub(spelt_out, ptx)
