"""Lifts the whole numbers that get_inputs and get_init_inputs spell out into a table that can change."""

from __future__ import annotations

import ast

TABLE = "_warpcheck_numbers"
_FUNCTIONS = ("get_inputs", "get_init_inputs")
# A smaller number is part of what the input is, as the 3 of a colour or of a point in space.
_LEAST_NAMELESS = 5


def could_be_a_size(node: ast.AST) -> bool:
    """Of a number that has no variable of its own."""
    return isinstance(node, ast.Constant) and type(node.value) is int and node.value >= _LEAST_NAMELESS


class InnerNumbers(ast.NodeTransformer):
    """One is named after its variable, as "get_inputs.batch", or else counted, as "get_inputs.1"."""

    def __init__(self) -> None:
        self.found: dict[str, int] = {}
        self._function = ""
        self._variables: dict[ast.AST, str] = {}

    def lift(self, statement: ast.stmt) -> ast.stmt:
        if isinstance(statement, ast.FunctionDef) and statement.name in _FUNCTIONS:
            self._function = statement.name
            self.generic_visit(statement)
        return statement

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target, value = node.targets[0], node.value
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = list(zip(target.elts, value.elts, strict=False))
        self._variables |= {number: it.id for it, number in pairs if isinstance(it, ast.Name)}
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """The 2 of `2 * n` or of `2 ** 20` is no size."""
        for side in "left", "right":
            if not isinstance(getattr(node, side), ast.Constant):
                setattr(node, side, self.visit(getattr(node, side)))
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if type(node.value) is not int or not (could_be_a_size(node) or node in self._variables):
            return node
        name = f"{self._function}.{self._variables.get(node, '')}"
        if name.endswith(".") or name in self.found:
            name = f"{self._function}.{len(self.found) + 1}"
        self.found[name] = node.value
        lookup = ast.Subscript(ast.Name(TABLE, ast.Load()), ast.Constant(name), ast.Load())
        return ast.fix_missing_locations(ast.copy_location(lookup, node))
