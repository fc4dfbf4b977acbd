"""Runs a call's backward pass, on the executor or on a GPU, and tells whether the file defines one."""

from __future__ import annotations

import ast
import re
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._common import lazy_torch, script
from warpcheck._specs.calling import FlatCall

from ..extension import real_builds
from ..harness import lines, session
from ..harness.call import Call, Source
from ..harness.errors import Refusal, WrongGradient, in_pytorch
from . import models

_NAMES = ("backward", "vjp")
_REGISTRATION = "register_autograd"
# Autograd's words for what a backward pass has returned, and for a function that has none.
_MALFORMED = "returned an (invalid gradient|incorrect number)|returned a gradient different"
_UNDEFINED = "must implement either the backward|derivative for .* is not implemented"


def definitions() -> list[str]:
    """It reads the file and the modules beside it, since a class may be made late."""
    files = {vars(it).get("__file__") for it in list(sys.modules.values()) if hasattr(it, "__dict__")}
    found = {"backward"} if real_builds.has_backward else set()
    for file in {session.FILE, *files}:
        if isinstance(file, str) and file.endswith(".py") and lines.is_users(file):
            found.update(_definitions_in(lines.read(file)))
    return sorted(found)


def _definitions_in(text: str) -> Iterator[str]:
    if not re.search("|".join((*_NAMES, _REGISTRATION)), text):
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and node.name in _NAMES:
            yield "backward stub" if _is_stub(node) else "backward"
        elif isinstance(node, ast.Attribute | ast.Name):
            name = node.attr if isinstance(node, ast.Attribute) else node.id
            if name == _REGISTRATION or name in _NAMES and isinstance(node.ctx, ast.Store):
                yield "backward"
        elif isinstance(node, ast.alias) and node.name == _REGISTRATION:
            yield "backward"


def _is_stub(function: ast.FunctionDef) -> bool:
    """It returns nothing but None, if it returns at all."""
    values = [it.value for it in ast.walk(function) if isinstance(it, ast.Return) and it.value]
    items = [item for it in values for item in (it.elts if isinstance(it, ast.Tuple) else [it])]
    return all(isinstance(it, ast.Constant) and it.value is None for it in items)


class Backward:
    """Made before forward, with autograd on. `tensors` then takes the place of the call's inputs."""

    def __init__(self, call: Call, model: Any, tensors: Sequence[Tensor]) -> None:
        self._call = call
        # A spec asks for its gradients, whatever computes them.
        self._is_spec = isinstance(model, FlatCall)
        self.tensors = list(tensors)
        self._leaves = [self._leaves_of(source, model) for source in call.sources]
        wanted = {id(leaf) for leaves in self._leaves for leaf in leaves}
        for _, tensor in models.state_of(model):
            if tensor.is_leaf and id(tensor) not in wanted:
                tensor.requires_grad_(False)

    def _leaves_of(self, source: Source, model: Any) -> list[Tensor]:
        if source.input is None:
            held = (models.tensor_at(model, path) for path in source.paths)
            return [it for it in held if it is not None and it.requires_grad]
        # One tensor may be passed twice, and each place has its own gradient.
        leaf = self.tensors[source.input].detach().requires_grad_()
        # Autograd lets no leaf be changed in place.
        self.tensors[source.input] = leaf.clone() if self._call.inputs[source.input].in_out else leaf
        return [leaf]

    def run(self, results: Sequence[Any]) -> list[Tensor | None]:
        """A gradient for each source, if the file gives one."""
        pairs = self._with_upstream(results)
        if pairs is None:
            return [None] * len(self._leaves)
        outputs, upstream = zip(*pairs, strict=True)
        nodes = _graph_of(outputs)
        own = [it for it in nodes if isinstance(it, torch.autograd.function.BackwardCFunction)]
        leaves = [leaf for each in self._leaves for leaf in each]
        is_native = any("CppNode" in it.name() for it in nodes)
        if not (own or is_native or self._is_spec) or not leaves:
            raise Refusal("no gradient that was asked for comes from a backward pass of the file's own")
        for node in () if self._is_spec else own:
            _refuse_if_empty(node)
        try:
            found = in_pytorch(lazy_torch.gradients, (outputs, upstream, leaves), {})
        except RuntimeError as error:
            text = script.first_line(error)
            if re.search(_MALFORMED, text):
                raise WrongGradient(text) from error
            if re.search(_UNDEFINED, text):
                raise Refusal(text) from error
            raise
        given = dict(zip(map(id, leaves), found, strict=True))
        reached = {id(it.variable) for it in nodes if hasattr(it, "variable")}
        gradients = []
        for source, each in zip(self._call.sources, self._leaves, strict=True):
            parts = [given[id(leaf)] for leaf in each if given[id(leaf)] is not None]
            if not parts and source.required:
                parts = [torch.zeros_like(leaf) for leaf in each if self._is_spec or id(leaf) in reached]
            # Several tensors that stand for one parameter each get a part of its gradient.
            total = sum((it.reshape(parts[0].shape) for it in parts[1:]), parts[0]) if parts else None
            gradients.append(total)
        return gradients

    def _with_upstream(self, results: Sequence[Any]) -> list[tuple[Tensor, Tensor]] | None:
        """None if the results are not of the problem's form, which is a fault of its own."""
        if len(results) != len(self._call.upstream):
            return None
        places = zip(results, self._call.upstream, strict=True)
        pairs = [(result, self.tensors[index].detach()) for result, index in places if index is not None]
        if not all(isinstance(a, Tensor) and (a.shape, a.dtype) == (b.shape, b.dtype) for a, b in pairs):
            return None
        connected = [it for it in pairs if it[0].requires_grad]
        if len(connected) < len(pairs) and not self._is_spec:
            raise Refusal("a result is cut off from autograd")
        if not connected:
            raise WrongGradient("an input requires a gradient, and the result is cut off from autograd")
        return connected


def _graph_of(outputs: Sequence[Tensor]) -> set[Any]:
    nodes: set[Any] = set()
    waiting = [it.grad_fn for it in outputs]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in nodes:
            nodes.add(node)
            waiting += [it for it, _ in node.next_functions]
    return nodes


def _refuse_if_empty(node: Any) -> None:
    """A backward pass that gives no gradient at all is a stub."""
    apply, name = type(node).apply, node.name()

    def checked(*upstream: Any) -> Any:
        given = in_pytorch(apply, (this(), *upstream), {})
        if all(it is None for it in (given if isinstance(given, tuple) else (given,))):
            raise Refusal(f"{name} returns only None")
        return given

    # A cycle would keep the call's tensors alive.
    this = weakref.ref(node)
    node.apply = checked
