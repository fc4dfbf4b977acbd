"""Collects each spec of a test file as a test, which checks it. The file is read, and not imported."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

import warpcheck


class SpecItem(pytest.Item):  # type: ignore[misc, unused-ignore]
    def __init__(self, *, op: str | None, line: int, **options: Any) -> None:
        """Without `op`, it checks all the specs of the file."""
        super().__init__(**options)
        self._op = op
        self._line = line

    def runtest(self) -> None:
        baseline = self.config.getoption("warpcheck_baseline", None)
        report = warpcheck.check(
            self.path, op=self._op, arguments=[f"--baseline={baseline}"] if baseline else []
        )
        if not report:
            pytest.fail(f"{self.name}: {report.verdict}\n\n{report}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line - 1, f"spec {self.name}"


class SpecModule(pytest.Module):  # type: ignore[misc, unused-ignore]
    tree: ast.Module

    def collect(self) -> Iterable[Any]:
        calls = _spec_calls(self.tree)
        functions = [it for it in self.tree.body if isinstance(it, ast.FunctionDef)]
        named = [it for it in functions if any(decorator in calls for decorator in it.decorator_list)]
        if len(named) == len(calls):
            yield from (SpecItem.from_parent(self, name=it.name, op=it.name, line=it.lineno) for it in named)
        else:  # Only running the file tells which specs a loop or a function makes.
            yield SpecItem.from_parent(self, name="specs", op=None, line=calls[0].lineno)
        # Importing the file builds its kernels for a GPU, so only other tests are a reason to.
        if any(self._is_test(it) for it in self.tree.body if it not in named):
            yield from super().collect()

    def _is_test(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.ClassDef):
            return self.classnamefilter(node.name) or any("TestCase" in ast.unparse(it) for it in node.bases)
        return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and self.funcnamefilter(node.name)


def _spec_calls(tree: ast.Module) -> list[ast.Call]:
    """Of warpcheck.spec, under whatever name the file imports it."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {
                f"{it.asname or 'warpcheck'}.spec"
                for it in node.names
                if it.name.partition(".")[0] == "warpcheck"
            }
        elif isinstance(node, ast.ImportFrom) and node.module == "warpcheck":
            names |= {it.asname or "spec" for it in node.names if it.name in ("spec", "*")}
    return [it for it in ast.walk(tree) if isinstance(it, ast.Call) and ast.unparse(it.func) in names]


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> SpecModule | None:
    source = module_path.read_bytes()
    try:
        tree = ast.parse(source) if b"warpcheck" in source else None
    except (SyntaxError, ValueError):  # pytest's own collector reports it.
        return None
    if tree is None or not _spec_calls(tree):
        return None
    module: SpecModule = SpecModule.from_parent(parent, path=module_path)
    module.tree = tree
    return module
