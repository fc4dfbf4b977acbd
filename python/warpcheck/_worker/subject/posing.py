"""KernelBench runs a CUDA solution in its problem's namespace, so it may use names that only that defines."""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Iterator
from typing import Any

from warpcheck._common import script

from ..harness import lines, session

PROBLEM = os.environ.get("WARPCHECK_PROBLEM", "")  # Empty unless the file is held to one.


def lend_names(names: dict[str, Any]) -> None:
    """Gives the solution's module those of the problem's names that the solution reads."""
    # Each side reports its own errors, when it is run in earnest.
    with contextlib.suppress(Exception):
        solution, problem = (ast.parse(lines.read(it), it) for it in (session.FILE, PROBLEM))
        # A Triton solution is imported as a module of its own.
        if "ModelNew" in _bound(problem) or "triton" in _bound(solution):
            return
        read = {it.id for it in ast.walk(solution) if isinstance(it, ast.Name)}
        if wanted := read.intersection(_bound(problem)).difference(_bound(solution)):
            theirs = script.new_module("warpcheck_problem", PROBLEM)
            exec(compile(problem, PROBLEM, "exec", dont_inherit=True), theirs)
            names.update({name: theirs[name] for name in wanted & theirs.keys()})


def _bound(module: ast.Module) -> Iterator[str]:
    """The names that its top level sets whatever happens."""
    for node in module.body:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            yield node.name
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from (it.asname or it.name.partition(".")[0] for it in node.names)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            yield from (
                it.id for it in ast.walk(node) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
            )
