"""Finds the whole numbers and flags that a model takes as arguments and that are no sizes."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from warpcheck._specs.calling import leaves_of

from ..model.inputs import tensors_of
from ..model.instance import Instance, Slot
from ..model.operations import OnMeta
from ..model.source import Constant, Source

# A larger number is a width or a capacity, and other values of it would be slow to try.
_LARGEST = 64


class Setting(NamedTuple):
    name: str
    nominal: int
    others: list[int]
    # A constant also changes what get_inputs makes of it, such as a weight's shape or the labels' range.
    place: Constant | Slot


def find_settings(source: Source, sizes: Collection[Constant]) -> list[Setting]:
    nominal = Instance(source, {})
    given = _numbers(nominal)
    rank = max((it.dim() for it in tensors_of([*leaves_of(_arguments(nominal))])), default=0)
    free = dict(given)
    settings: dict[str, Setting] = {}

    def add(name: str, value: int, place: Constant | Slot, argument: str) -> None:
        if abs(value) <= _LARGEST:
            settings.setdefault(name, Setting(name, int(value), _others(argument, value, rank), place))

    for constant, value in source.constants.items() if given else ():
        # One that is spelt out in a call is named after the argument that it is.
        if constant.is_inner and constant not in sizes:
            continue
        following = _following(source, constant, value, given)
        free = {slot: it for slot, it in free.items() if slot not in following}
        # A solution has a copy of its own of what Model reads from the top level, and that would not change.
        if following and constant not in sizes and constant.variable not in source.read_by_model:
            add(str(constant), value, constant, f"{constant} {following[0].name}")
    for slot, value in free.items():
        add(str(slot), value, slot, slot.name)
    return list(settings.values())


def _following(source: Source, constant: Constant, value: int, given: Mapping[Slot, int]) -> list[Slot]:
    following: list[Slot] = []
    for other in value + 1, 2 * value, 4 * value:
        try:
            changed = _numbers(Instance(source, {constant: other}))
        except Exception:  # The problem may check its constants.
            continue
        following += [slot for slot, it in given.items() if changed.get(slot) != it]
        if following:
            break
    return following


def _arguments(instance: Instance) -> list[Any]:
    with torch.device("meta"), OnMeta():
        return instance.nested_arguments()


def _numbers(instance: Instance) -> dict[Slot, int]:
    model = instance.names["Model"]
    found = dict(_slots("constructor", model, instance.constructor()))
    if hasattr(model, "forward"):
        parameters = list(inspect.signature(model.forward).parameters.values())
        # Most take one tensor, and then the inputs need not be made.
        if len(parameters) > 2:
            found |= _slots("forward", model.forward.__get__(model), _arguments(instance))
    return found


def _slots(call: str, function: Any, arguments: list[Any]) -> Iterator[tuple[Slot, int]]:
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            continue
        passed = place < len(arguments) and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        value = arguments[place] if passed else parameter.default
        for item, number in enumerate(value) if type(value) in (tuple, list) else [(None, value)]:
            if isinstance(number, int):
                default = None if passed else tuple(value) if item is not None else value
                yield Slot(call, parameter.name, place if passed else None, item, default), number


def _others(name: str, value: int, rank: int) -> list[int]:
    if isinstance(value, bool):
        return [int(not value)]
    if re.search("dim|axis|axes", name) and -rank <= value < rank:
        others = [it for it in (0, -1, 1, 2, -2, 3, -rank) if -rank <= it < rank]
        return [it for it in dict.fromkeys(others) if it != value][:5]
    # Zero and negative numbers mean nothing to most settings, and something special to a few.
    least = value - 1 if value < 0 else 0 if "pad" in name else 1
    others = [it for it in (value + 1, value - 1, value + 2, 2 * value) if it >= least]
    return [it for it in dict.fromkeys(others) if it != value][: 3 if value > 1 else 2]
