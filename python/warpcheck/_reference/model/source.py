"""The problem's file: its constants, and its top level run again with other values for them."""

from __future__ import annotations

import abc
import ast
import traceback
import types
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from warpcheck._common import precision, script

from .inner_numbers import TABLE, InnerNumbers, could_be_a_size

_REQUIRED = ("Model", "get_inputs")
_ROOTS = {*_REQUIRED, "get_init_inputs"}
_BUILDERS = {"load_inline", "cpp_extension"}


class ProblemError(Exception):
    """The problem cannot be used. `our_limit` if that is no fault of its own."""

    def __init__(self, message: str, line: int = 0, *, our_limit: bool = False) -> None:
        super().__init__(message)
        self.line = line
        self.our_limit = our_limit


class Slip(ProblemError):
    """An error that no size or value excuses. It ends the check, whatever was asked."""


class Constant(NamedTuple):
    """A whole number that the top level spells out, alone or as an item of a tuple or list."""

    variable: str
    item: int | None

    @property
    def is_inner(self) -> bool:
        """Or else it stands inside get_inputs or get_init_inputs, and is named after that."""
        return "." in self.variable

    def __str__(self) -> str:
        return self.variable if self.item is None else f"{self.variable}[{self.item}]"


class _Statement(NamedTuple):
    code: types.CodeType
    # The variables that it sets without reading any. For a tuple that reads some, the items that do not.
    spelt_out: dict[str, Collection[int] | None]


class Source(abc.ABC):
    """What defines a reference: a Model, its inputs, and the whole numbers that they follow from."""

    called = "Model"  # In messages.
    path: str
    constants: dict[Constant, int]
    read_by_model: Collection[str] = ()
    dropouts = 0  # As in Manner.

    @abc.abstractmethod
    def run(self, values: Mapping[Any, int]) -> dict[str, Any]:
        """Model, get_inputs and get_init_inputs, with these values for the constants."""

    def explain(self, what: str, error: BaseException, *, our_limit: bool = False) -> ProblemError:
        if isinstance(error, ProblemError):
            return error
        return ProblemError(f"{what}: {script.brief(error)}", line_of(error, self.path), our_limit=our_limit)


def line_of(error: BaseException, path: str) -> int:
    """The innermost in that file, or 0."""
    lines = [it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == path]
    return lines[-1] or 0 if lines else 0


class ProblemSource(Source):
    def __init__(self, path: str) -> None:
        self.path = path
        self._inner = InnerNumbers()
        self._statements, self.read_by_model = _compile(path, self._inner)
        script.pose_as(path)
        self.constants = {}
        try:
            names = self._run({}, self.constants)
        except (Exception, SystemExit) as error:
            raise self.explain("importing the problem fails", error) from error
        self.constants |= {Constant(name, None): it for name, it in self._inner.found.items()}
        for name in _REQUIRED:
            if not callable(names.get(name)):
                raise ProblemError(
                    f"the problem defines no {name}; it needs Model, get_inputs and get_init_inputs"
                )

    def run(self, values: Mapping[Any, int]) -> dict[str, Any]:
        return self._run(values, {})

    def _run(self, values: Mapping[Any, int], found: dict[Constant, int]) -> dict[str, Any]:
        names = script.new_module("warpcheck_problem", self.path)
        names[TABLE] = {name: values.get(Constant(name, None), it) for name, it in self._inner.found.items()}
        for statement in self._statements:
            exec(statement.code, names)
            for variable, items in statement.spelt_out.items():
                names[variable] = _replaced(variable, items, names.get(variable), values, found)
        names.setdefault("get_init_inputs", list)
        if callable(names.get("get_inputs")):
            names["get_inputs"] = precision.cast_inputs(names["get_inputs"])
        return names


def _replaced(
    variable: str,
    items: Collection[int] | None,
    value: Any,
    values: Mapping[Any, int],
    found: dict[Constant, int],
) -> Any:
    def number(old: Any, item: int | None) -> Any:
        if type(old) is not int or items is not None and item not in items:
            return old
        found[Constant(variable, item)] = old
        return values.get(Constant(variable, item), old)

    if type(value) in (tuple, list):
        return type(value)(number(old, item) for item, old in enumerate(value))
    return number(value, None)


def parse(path: str) -> tuple[ast.Module, Callable[[ast.stmt], types.CodeType]]:
    """The file, and what compiles one of its statements."""
    try:
        tree = ast.parse(Path(path).read_bytes(), path)
        return tree, script.statement_compiler(tree, path)
    except SyntaxError as error:
        raise ProblemError(f"{type(error).__name__}: {error.msg}", error.lineno or 0) from error
    except (ValueError, OSError) as error:
        raise ProblemError(f"the problem cannot be read as Python: {error}") from error


def _compile(path: str, inner: InnerNumbers) -> tuple[list[_Statement], set[str]]:
    """The statements to run, and the variables that Model depends on."""
    tree, compiled = parse(path)
    holds_a_solution = any("ModelNew" in bound_by(node) for node in tree.body)
    statements = [
        _Statement(compiled(inner.lift(node)), _spelt_out(node))
        for node in (_needed(tree.body) if holds_a_solution else tree.body)
    ]
    return statements, closure(tree.body, {"Model"})[1]


def _spelt_out(node: ast.stmt) -> dict[str, Collection[int] | None]:
    if not isinstance(node, (ast.Assign, ast.AnnAssign)) or node.value is None:
        return {}
    names, parts = list(bound_by(node)), getattr(node.value, "elts", [])
    if not read_by(node.value):
        return dict.fromkeys(names)
    if len(names) != 1 or any(isinstance(it, ast.Starred) for it in parts):
        return {}
    return {names[0]: [k for k, it in enumerate(parts) if could_be_a_size(it)]}


def closure(body: list[ast.stmt], wanted: set[str]) -> tuple[list[ast.stmt], set[str]]:
    """The statements and the variables that the wanted variables depend on."""
    while True:
        kept = [node for node in body if wanted.intersection(bound_by(node)) or _imports_all(node)]
        more = wanted.union(*map(read_by, kept))
        if more == wanted:
            return kept, wanted
        wanted = more


def _needed(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that the problem depends on, which leaves out the solution and its build."""
    kept, _ = closure(body, _ROOTS)
    for node in kept:
        attributes = {it.attr for it in ast.walk(node) if isinstance(it, ast.Attribute)}
        if (read_by(node) | attributes) & _BUILDERS:
            raise ProblemError(
                "Model or its inputs use an extension that the file builds, so Model is no reference; "
                "name one with --ref",
                node.lineno,
            )
    return kept


def _imports_all(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"


def bound_by(node: ast.AST) -> Iterator[str]:
    """The module's variables that a statement sets."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Store):
            yield node.id
    elif not _is_main_guard(node) and not isinstance(node, (ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from bound_by(child)


def _is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "__name__" in read_by(node.test)


def read_by(node: ast.AST) -> set[str]:
    """The module's variables that it may read."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names: set[str] = set().union(*map(read_by, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef):
        names -= {it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)} - read_by(node.args)
        if not any(isinstance(it, ast.Global) for it in ast.walk(node)):
            names -= {name for statement in node.body for name in bound_by(statement)}
    return names
