"""Tells which of the nominal sizes a solution may have built in, from the numbers that its text spells out.

Code that divides by 126 * 126, or finds a channel as `i / 15876`, is wrong at every size but the nominal one,
and takes no other branch there. The answer errs towards too many sizes.
"""

from __future__ import annotations

import ast
import contextlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..model.instance import Form
from ..model.source import bound_by, closure, parse, read_by
from .size_space import SizeSpace

_OF_THE_PROBLEM = {"Model", "get_inputs", "get_init_inputs"}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NUMBER = re.compile(
    r"(?<![\w.])(?:(?P<base>[12])\w*\s*(?:<<|\*\*)\s*(?P<power>\d\d?)\b"
    r"|(?P<hex>0[xX][\da-fA-F]{1,16})|(?P<decimal>(?:\d[\d']*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))"
)
_DIGITS = 1e-3  # As far as a constant is written out.


def find_built_in(space: SizeSpace, texts: Sequence[str]) -> list[int]:
    """The axes. The texts are those of the solution, and then of the files that it uses."""
    problem = parse(space.source.path)[0].body
    spelt = Counter(number for text in texts[1:] for number in _numbers_in(text))
    try:
        spelt.update(_numbers_in_code(_statements_in_use(ast.parse(texts[0].encode()).body, problem)))
    except SyntaxError:  # It is an extension in C++.
        spelt.update(_numbers_in(texts[0]))
    # The widths and windows of Model's own layers are in every solution.
    own = closure(problem, {"Model"})[0]
    spelt -= Counter(_numbers_in_code(it for it in own if isinstance(it, (ast.ClassDef, ast.FunctionDef))))

    nominal = [axis.nominal for axis in space.axes]
    counts = _counts(space.form(nominal))
    matched = {count for count in counts if any(_stands_for(number, count) for number in spelt)}

    def changes_one(axis: int) -> bool:
        # A network may take only the images that its last layer fits.
        size, step = nominal[axis], space.axes[axis].multiple
        for other in 2 * size, size + (size // step // 2 or 1) * step, size + step:
            with contextlib.suppress(Exception):
                form = space.form([*nominal[:axis], other, *nominal[axis + 1 :]])
                return not matched.isdisjoint(counts - _counts(form))
        return True

    return list(filter(changes_one, range(len(nominal)))) if matched else []


def _statements_in_use(solution: list[ast.stmt], problem: list[ast.stmt]) -> list[ast.stmt]:
    """Many solutions repeat the problem's constants and never read them. Some read the problem's own."""

    def is_constant(node: ast.stmt) -> bool:
        is_assignment = isinstance(node, (ast.Assign, ast.AnnAssign))
        return is_assignment and not any(isinstance(it, ast.Call) for it in ast.walk(node))

    code = [it for it in solution if not is_constant(it) and _OF_THE_PROBLEM.isdisjoint(bound_by(it))]
    own = {name for it in solution for name in bound_by(it)}
    constants = [*solution, *(it for it in problem if own.isdisjoint(bound_by(it)))]
    return code + closure(list(filter(is_constant, constants)), set().union(*map(read_by, code)))[0]


def _numbers_in_code(statements: Iterable[ast.stmt]) -> Iterator[float]:
    for statement in statements:
        remarks = {id(it.value) for it in ast.walk(statement) if isinstance(it, ast.Expr)}
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and id(node) not in remarks:
                yield from _numbers_in(str(node.value))
            elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Pow, ast.LShift)):
                yield from _numbers_in(ast.unparse(node))


def _numbers_in(text: str) -> Iterator[float]:
    for it in _NUMBER.finditer(_COMMENT.sub(" ", text)):
        if it["power"]:
            yield 2 ** int(it["power"])
        else:
            yield int(it["hex"], 16) if it["hex"] else float(it["decimal"].replace("'", ""))


def _counts(form: Form) -> Counter[int]:
    """The lengths, strides and numbers of terms in a call, each as often as a shape has it."""
    shapes = {
        *form.inputs,
        *form.parameters.values(),
        *(tuple(it.shape) for it in form.outputs),
        *form.shapes,
    }
    return Counter(
        math.prod(shape[first : last + 1])
        for shape in shapes
        for last in range(len(shape))
        for first in range(last + 1)
    )


def _stands_for(number: float, count: int) -> bool:
    forms = (count,) if number % 1 == 0 else (1 / count, count**0.5, count**-0.5) if count else ()
    return count > 1 and any(math.isclose(number, it, rel_tol=_DIGITS) for it in forms)
