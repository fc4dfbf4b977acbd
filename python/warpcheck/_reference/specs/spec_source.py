"""A spec with one combination of its choices, in the terms of a problem: a Model and get_inputs."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from warpcheck._specs.calling import (
    FlatCall,
    Returns,
    Template,
    holds_tensor,
    is_tensor,
    leaves_of,
    mapped,
    names_in,
)
from warpcheck._specs.declaration import Excluded, Spec, SpecError

from ..model.inputs import Draws, Pinned
from ..model.operations import OnMeta
from ..model.source import Constant, ProblemError, Source, line_of
from ..problem import parameter_names

_PLAIN = (type(None), bool, int, float, str, torch.dtype)
_MOST_REPAIRS = 8


class SpecSource(Source):
    called = "the reference"

    def __init__(self, path: str, name: str, spec: Spec, chosen: Sequence[int], sizes: Sequence[int]) -> None:
        self.path = path
        self._name = name
        self.spec = spec
        self.line = spec.line if spec.file == path else 0
        self.constants = {Constant(name, None): it for name, it in zip(spec.sizes, sizes, strict=True)}
        self.chosen = dict(zip(spec.choices, chosen, strict=True))
        self._options = {name: spec.choices[name].options[k] for name, k in self.chosen.items()}
        self.template: Template | None = None  # The first call of the inputs sets it.
        self.returns: Returns = "results" if spec.reference else "everything"
        self.pinned: set[int] = set()  # The places of floats that no case may vary.

    def describe_choices(self) -> str:
        return ", ".join(f"{name}={self.spec.choices[name].labels[k]}" for name, k in self.chosen.items())

    def run(self, values: Mapping[Any, int]) -> dict[str, Any]:
        sizes = {it.variable: values.get(it, nominal) for it, nominal in self.constants.items()}
        return {
            "get_inputs": lambda: self._inputs(sizes),
            "get_init_inputs": lambda: [self._name, self.template, self.returns, None],
            "Model": lambda *_constructor: self._reference,
        }

    def explain(self, what: str, error: BaseException, *, our_limit: bool = False) -> ProblemError:
        if isinstance(error, Excluded):
            return ProblemError(
                "the nominal sizes and choices do not meet this assumption", line_of(error, self.path)
            )
        if isinstance(error, SpecError):
            return ProblemError(str(error), line_of(error, self.path))
        return super().explain(what, error, our_limit=our_limit)

    def nested(self, leaves: Sequence[Any]) -> Template:
        assert self.template is not None
        return FlatCall(self.spec, self.template, self.returns).nested(leaves)

    def results(self, leaves: Sequence[Any]) -> list[Any]:
        """All that the reference returns."""
        args, kwargs = self.nested(leaves)
        results = list(leaves_of(self.spec.reference(*args, **kwargs))) if self.spec.reference else []
        if odd := [it for it in results if not is_tensor(it)]:
            raise SpecError(f"the reference must return tensors, and returns a {type(odd[0]).__name__}")
        return results

    def argument_names(self) -> list[str]:
        assert self.template is not None
        args, kwargs = self.template
        named = next(filter(_names_parameters, (self.spec.function, self.spec.reference)), lambda: None)
        arguments = (*zip(parameter_names(named, len(args)), args, strict=True), *kwargs.items())
        return [it for name, node in arguments for it in names_in(node, name)]

    def require_fitting_calls(self) -> None:
        assert self.template is not None
        args, kwargs = self.template
        for who, function in (
            ("the spec's function", self.spec.function),
            ("the reference", self.spec.reference),
        ):
            if function is None or not _has_signature(function):
                continue
            try:
                inspect.signature(function).bind(*args, **kwargs)
            except TypeError as error:
                count = len(args) + len(kwargs)
                raise ProblemError(
                    f"{who} cannot take the inputs, of which there are {count}: {error}"
                ) from error

    def _reference(self, *leaves: Any) -> list[Any]:
        results = self.results(leaves)
        return results if self.returns == "results" else []

    def _inputs(self, sizes: Mapping[str, int]) -> list[Any]:
        given = self.spec.inputs(**sizes, **self._options)
        if given is None:
            raise SpecError("the inputs must return the arguments, and return None")
        call = (
            ((), given)
            if isinstance(given, dict)
            else (given if isinstance(given, (tuple, list)) else [given], {})
        )
        leaves: list[Any] = []

        def place(value: Any) -> int | str:
            option = next((name for name, it in self._options.items() if it is value), None)
            if option is not None and not _is_plain(value):
                return f"{option}:{self.chosen[option]}"
            pinned = isinstance(value, float) and (option is not None or len(leaves) in self.pinned)
            leaves.append(Pinned(value) if pinned else value)
            return len(leaves) - 1

        def flat(argument: Any) -> Any:
            return mapped(place, argument, lambda it: not holds_tensor(it))

        template = tuple(map(flat, call[0])), {name: flat(it) for name, it in call[1].items()}
        self.template = self.template or template
        if template != self.template:
            raise SpecError("the number of tensors depends on a size; make that a choice, with one_of")
        return leaves


def nominal_sizes(spec: Spec, chosen: Sequence[int]) -> list[int] | None:
    """Those declared, or near ones if these choices need others. None if the assumptions exclude all."""
    declared = [it.nominal for it in spec.sizes.values()]
    candidates = [declared]
    for k, limit in enumerate(spec.sizes.values()):
        values = [declared[k] + step * limit.multiple_of for step in (1, -1)]
        for shift in range(1, _MOST_REPAIRS):
            values += [declared[k] >> shift, declared[k] << shift, -(-declared[k] >> shift) << shift]
        valid = (it for it in dict.fromkeys([*values, *declared]) if it > 0 and not limit.objection(it))
        candidates += [[*declared[:k], it, *declared[k + 1 :]] for it in valid]

    def is_assumed(sizes: list[int]) -> bool:
        try:
            with torch.device("meta"), OnMeta():
                Draws().run(SpecSource("", "", spec, chosen, sizes).run({})["get_inputs"])
        except Excluded:
            return False
        except Exception:  # It is reported once these choices are described.
            return True
        return True

    return next(filter(is_assumed, candidates), None)


def _is_plain(value: Any) -> bool:
    return all(isinstance(it, _PLAIN) and not isinstance(it, enum.Enum) for it in leaves_of(value))


def _has_signature(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function)
    except ValueError:  # It is compiled.
        return False
    return True


def _names_parameters(function: Callable[..., Any] | None) -> bool:
    if function is None or not _has_signature(function):
        return False
    return any(it.kind is it.POSITIONAL_OR_KEYWORD for it in inspect.signature(function).parameters.values())
