"""What the text of a source suggests. Signatures come from the compiler, and only guesses from here."""

from __future__ import annotations

import re

from warpcheck._native.signatures import Function

from ..harness import lines
from ..headers import cpp_text

_TEMPLATE = re.compile(
    r"template\s*<([^;{}]+?)>[^;{}<>]*?__global__[^;{}]*?\b(?!__launch_bounds__)(\w+)\s*\((?![^()]*\)\s*(?:void|\w+\s*\())"
)
_USUAL_NUMBER = 32


def body_of(function: Function) -> str:
    """From its name to the brace that closes it."""
    text = cpp_text.bare("\n".join(lines.of_file(function.file)[max(function.line - 2, 0) :]))
    start = max(text.find(function.name.partition("<")[0].rpartition(":")[2]), 0)
    depth = 0
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth <= 0:
            return text[start : start + brace.end()]
    return text[start:]


def constant(name: str, file: str) -> int | None:
    """The value of a number, or of a macro or constant that the file sets to one."""
    text = "\n".join(lines.of_file(file))
    pattern = (
        rf"(?:#\s*define\s+{name}\s+|const(?:expr)?\b[\w\s:]*\b{name}\s*=\s*)\(?(\d+)[uU]?\)?\s*(?:;|/[/*]|$)"
    )
    found = re.fullmatch(r"(\d+)[uU]?", name) or re.search(pattern, text, re.MULTILINE)
    return int(found[1]) if found else None


def kernel_templates(file: str) -> dict[str, dict[str, str]]:
    """For each, an argument for each of its parameters that has no default."""
    found = {}
    for parameters, name in _TEMPLATE.findall(cpp_text.bare("\n".join(lines.of_file(file)))):
        required = [it.split() for it in parameters.split(",") if it.strip() and "=" not in it]
        found[name] = {
            words[-1]: "float"
            if words[0] in ("class", "typename")
            else "false"
            if "bool" in words
            else str(_USUAL_NUMBER)
            for words in required
        }
    return found
