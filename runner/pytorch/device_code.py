"""Compares the PTX that two sets of headers give one source."""

from __future__ import annotations

import itertools
import re

# Inline assembly may have a closing brace at the margin too, so a function lasts until the next symbol.
_FUNCTION = re.compile(
    r"^(?:\.\w+ )*\.(?:entry|func) +(?:\([^)]*\) *)?([\w$]+)[^;{]*\{"
    r".*?(?=^\.(?:visible|weak|extern|entry|func|global|const)\b|^\s*\.(?:file|section)\b|\Z)",
    re.MULTILINE | re.DOTALL,
)
_NO_CODE = re.compile(r"^\s*(\.loc\b|//).*|(?<=;)\s*//.*", re.MULTILINE)
# These tell the unit, or how many functions and strings it has before this one.
_UNIT = re.compile(
    r"\d*_(?:GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_\d+_\w+?_cu_[0-9a-f]{8}(?:_\d+?(?=\d\d?[A-Za-z_]))?"
)
_NUMBERED = re.compile(r"\$L__\w+|\$str(?:\$\d+)?|__local_depot\d+|__unnamed_\d+|\bprototype_\d+")


def ptx_in(compiled: bytes) -> str:
    """That of an object which nvcc did not compress; nothing if it has none."""
    texts = re.findall(rb"\.version \d[^\0]*\.entry [^\0]*", compiled)
    return b"\n".join(texts).decode()


def _functions(ptx: str) -> dict[str, list[str]]:
    functions = {}
    for function in _FUNCTION.finditer(_UNIT.sub("", _NO_CODE.sub("", ptx))):
        names = list(dict.fromkeys(_NUMBERED.findall(function[0])))
        body = _NUMBERED.sub(lambda it, names=names: f"${names.index(it[0])}", function[0])  # type: ignore[misc]
        functions[function[1]] = [line.strip() for line in body.split("\n") if line.strip()]
    return functions


def difference(thin: str, real: str) -> str | None:
    """The first one in words. The real headers may bring a kernel of CUB's that does nothing."""
    ours, theirs = _functions(thin), _functions(real)
    for name in sorted(it for it in ours.keys() | theirs.keys() if "EmptyKernel" not in it):
        for a, b in itertools.zip_longest(ours.get(name, ()), theirs.get(name, ()), fillvalue=""):
            if a != b:
                return f"{name} has `{a}` with them and `{b}` with PyTorch's"
    return None
