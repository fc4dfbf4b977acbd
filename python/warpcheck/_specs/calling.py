"""Calls a spec's function or its reference with a flat list of arguments, which is all that a case holds.

A template says how they nest: `((0, [1, 2]), {"eps": 3})` stands for `f(a, [b, c], eps=d)`. A string in it,
such as "act:1", stands for an option of a choice that is no plain value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from .declaration import Spec, SpecError

Template = tuple[tuple[Any, ...], dict[str, Any]]
# What the reference gives: results; nothing; or, by their places, arguments that it has changed. With no
# reference, a call gives its results and then all its tensor arguments.
Returns = Literal["results", "nothing", "everything"] | list[int]


class OtherTensor(Exception):
    """The reference returns the argument that it has changed, and the function another tensor."""


def is_tensor(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor)


def form_of(value: Any) -> str:
    """Such as "float32[4, 8]"."""
    if not is_tensor(value):
        return f"a value of type {type(value).__name__}"
    return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"


def leaves_of(value: Any) -> Iterator[Any]:
    """What tuples, lists and dicts hold at any depth, but for None."""
    if isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    elif value is not None:
        yield value


def mapped(change: Callable[[Any], Any], value: Any, is_leaf: Callable[[Any], bool] = lambda _: False) -> Any:
    if is_leaf(value) or not isinstance(value, (tuple, list, dict)):
        return change(value)
    if isinstance(value, dict):
        return {key: mapped(change, it, is_leaf) for key, it in value.items()}
    items = [mapped(change, it, is_leaf) for it in value]
    return items if isinstance(value, list) else tuple(items)


def holds_tensor(value: Any) -> bool:
    return any(map(is_tensor, leaves_of(value)))


def names_in(node: Any, name: str) -> Iterator[str]:
    """Of the places in that part of a template, in their order: "xs[0]", "xs[1]"."""
    if isinstance(node, int):
        yield name
    elif not isinstance(node, str):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from names_in(item, f"{name}[{key}]")


class FlatCall:
    def __init__(
        self, spec: Spec, template: Template, returns: Returns, forms: list[str] | None = None
    ) -> None:
        """Only the nominal call has `forms`, which are those of the reference's results."""
        self.forms = forms
        self.spec = spec
        self.forward = spec.function
        self._template = template
        self._returns = returns

    def nested(self, leaves: Sequence[Any]) -> Template:
        def value(leaf: int | str) -> Any:
            if isinstance(leaf, int):
                return leaves[leaf]
            name, _, number = leaf.partition(":")
            return self.spec.choices[name].options[int(number)]

        args, kwargs = mapped(value, self._template)
        return args, kwargs

    def invoke(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self.forward(*args, **kwargs)

    def __call__(self, *leaves: Any) -> list[Any]:
        """The outputs that the check takes for results."""
        results = list(leaves_of(self.invoke(*self.nested(leaves))))
        tensors = list(filter(is_tensor, results))
        if self._returns == "everything":
            return [*(it for it in tensors if it.is_cuda), *filter(is_tensor, leaves)]
        if self._returns == "results":
            if not tensors:
                raise SpecError("the reference returns a tensor, and the spec's function none", self.spec)
            if self.forms is not None and (found := list(map(form_of, results))) != self.forms:
                wanted, given = " and ".join(self.forms), " and ".join(found)
                raise SpecError(f"the reference returns {wanted}, and the spec's function {given}", self.spec)
            return results
        if isinstance(self._returns, list) and not all(
            any(_is_same(it, leaves[k]) for k in self._returns) for it in tensors
        ):
            raise OtherTensor
        return []


def _is_same(result: Any, argument: Any) -> bool:
    return result is argument or result.shape == argument.shape and result.data_ptr() == argument.data_ptr()
