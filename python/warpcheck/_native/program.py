"""Finds the function that a call means, has it compiled if need be, and calls it."""

from __future__ import annotations

import contextlib
import ctypes
import difflib
import numbers
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from . import arguments, compile_commands, glue
from .arguments import Binding, Mismatch
from .image import Addition, Image, Source, plain_name
from .platform import Platform
from .signatures import VOID, Function, Parameter, Type, Variable
from .tools import BuildError, Mistake

_MOST_LISTED = 20
_Named = TypeVar("_Named", Function, Variable)


class Program:
    def __init__(
        self, platform: Platform, paths: list[Path], flags: list[str], database: Path | None
    ) -> None:
        self._platform = platform
        self._images: dict[Addition, Image | BuildError] = {}
        self._assigned: dict[str, Binding | None] = {}
        self._active: Image | None = None  # The one whose state is up to date.
        try:
            with platform.building():
                self._sources = [_source(path, flags, database) for path in paths]
                self.image = Image(platform, self._sources)
        except (Mistake, BuildError) as error:
            platform.reject(error)

    def call(
        self, name: str, configuration: tuple[Any, ...] | None, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        """`configuration` is that of a launch."""
        self._platform.count_call()
        try:
            launch = None if configuration is None else self._launch_values(name, configuration)
            image, binding = self._choose(name, args, kwargs, is_kernel=launch is not None)
            if binding.is_whole:
                return self._run(image, binding, binding.function, launch)
            image, forwarder = self._forwarder(image, binding, is_kernel=launch is not None)
            return self._run(image, binding, forwarder, launch)
        except Mistake as error:
            self._platform.reject(error)

    def assign(self, name: str, value: Any) -> None:
        """An array on the device takes a tensor's values, and anything else what a parameter would."""
        image = self._active = self._active or self.image
        if len(found := _named(list(image.variables.values()), name)) != 1:
            self._platform.reject(Mistake(f"{self._sources[0].path.name} has no one variable {name} to set"))
        variable, stream = found[0], torch.cuda.current_stream().cuda_stream
        is_copied = (
            isinstance(value, torch.Tensor) and variable.type.kind == "array" and image.is_on_device(variable)
        )
        of = Type("pointer", "", size=8, target=variable.type) if is_copied else variable.type
        setter = Function(name, 0, (Parameter(name, of),), VOID, "", 0)
        value = value.contiguous() if is_copied else value
        try:
            binding = Binding(self._platform, setter, [value], {}, is_kernel=False)
        except Mismatch as mismatch:
            self._platform.reject(Mistake(f"{name} {mismatch}"))
        if binding.refusal or (is_copied and value.nbytes > variable.type.size):
            self._platform.refuse(f"{name} {binding.refusal or f'cannot hold {value.numel()} elements'}")
        data = arguments.aligned(binding.values[0])
        if is_copied:
            image.store(variable, self._platform.address_of(value), value.nbytes, stream)
        else:
            image.store(variable, ctypes.addressof(data), len(data), stream)
        # What a pointer points to must last.
        self._assigned[name] = None if is_copied else binding

    def instance(self, name: str) -> tuple[Image, list[Function]]:
        """The one function that the name stands for by itself. Raises BuildError."""
        image = self._with(glue.address_of(name), name)
        return image, image.addressed()

    def _launch_values(self, name: str, configuration: tuple[Any, ...]) -> list[bytes]:
        form = f"{name}[grid, block, shared bytes, stream]"
        if not 2 <= len(configuration) <= 4:
            raise Mistake(f"a launch is {form}, of which the last two may be left out")
        grid, block, *rest = configuration
        shared = rest[0] if rest else 0
        stream = rest[1] if len(rest) == 2 else torch.cuda.current_stream()
        values = []
        for what, given in (("grid", grid), ("block", block), ("shared bytes", shared)):
            sizes = (given,) if what == "shared bytes" else arguments.extents(given)
            is_listed = isinstance(sizes, tuple) and len(sizes) in (1, 3)
            if not is_listed or not all(isinstance(it, numbers.Integral) and int(it) >= 0 for it in sizes):
                wanted = "a count" if what == "shared bytes" else "a count or a tuple of up to three"
                raise Mistake(f"in {form}, the {what} must be {wanted}, not {given!r}")
            if max(sizes) >= 2**32:
                self._platform.refuse(f"the {what} of {name} cannot hold {max(sizes)}")
            values.append(struct.pack("3I" if len(sizes) == 3 else "N", *sizes))
        if not isinstance(handle := getattr(stream, "cuda_stream", stream), int):
            raise Mistake(
                f"in {form}, the stream must be a torch.cuda.Stream, not {arguments.describe(stream)}"
            )
        return [*values, struct.pack("P", handle)]

    def _choose(
        self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], *, is_kernel: bool
    ) -> tuple[Image, Binding]:
        image, functions = self.image, _named(self.image.functions, name)
        if not functions or (
            not any(image.is_kernel(it) == is_kernel for it in functions) and self._instances(name)
        ):
            image, functions = self._compile(name, args, is_kernel=is_kernel)
        if not (candidates := [it for it in functions if image.is_kernel(it) == is_kernel]):
            raise Mistake(
                f"{name} is a host function: call it with no [grid, block]"
                if is_kernel
                else f"{name} is a kernel: launch it as {name}[grid, block](...)"
            )
        bindings, mismatches = [], []
        for function in map(image.with_names, candidates) if kwargs else candidates:
            try:
                bindings.append(Binding(self._platform, function, args, kwargs, is_kernel=is_kernel))
            except Mismatch as mismatch:
                mismatches.append((function, mismatch))
        if not bindings:
            raise Mistake("; ".join(_explain(image.with_names(of), it) for of, it in mismatches))

        def rank(it: Binding) -> tuple[bool, bool, int]:
            return not it.is_whole, it.refusal is not None, it.cost

        best = [it for it in bindings if rank(it) == min(map(rank, bindings))]
        if len(best) > 1:
            raise Mistake(f"the call is ambiguous: {' or '.join(str(it.function) for it in best)}")
        return image, best[0]

    def _instances(self, name: str) -> list[Function]:
        return [it for it in self.image.functions if _is_instance(it, name)]

    def _compile(self, name: str, args: Sequence[Any], *, is_kernel: bool) -> tuple[Image, list[Function]]:
        """For a template's instance, or an inline function that nothing calls."""
        errors: list[BuildError] = []
        for text in _additions(name, args, is_kernel=is_kernel):
            try:
                if text is None:
                    return self.instance(name)
                image = self._with(text, name)
            except BuildError as error:
                errors.append(error)
                if any(it in str(error) for it in (f'"{plain_name(name)}" is undefined', "has no member")):
                    raise Mistake(self._unknown(name)) from None
                continue
            # What the addition has brought is what the compiler chose. Else the sources use that themselves.
            old = {str(it) for it in self.image.functions}
            new = [
                it for it in image.functions if plain_name(it.name) == plain_name(name) and str(it) not in old
            ]
            if new or self._instances(name):
                return (image, new) if new else (self.image, self._instances(name))
        given = ", ".join(map(arguments.describe, args))
        hint = "" if "<" in name else f'; a template\'s instance is named as in ["{name}<float, 4>"]'
        raise Mistake(f"{name} with ({given}) {errors[0]}{hint}")

    def _forwarder(self, image: Image, binding: Binding, *, is_kernel: bool) -> tuple[Image, Function]:
        function, count = binding.function, len(binding.values)
        try:
            added = self._with(glue.forwarder(function, count, is_kernel=is_kernel), function.name)
        except BuildError:
            raise Mistake(_explain(image.with_names(function), Mismatch("is missing", count))) from None
        return added, _named(added.functions, glue.WANTED)[0]

    def _with(self, text: str, name: str) -> Image:
        """It follows the first source with which it compiles. Raises BuildError."""
        errors = []
        for addition in (Addition(number, text, name) for number in range(len(self._sources))):
            if addition not in self._images:
                try:
                    with self._platform.building():
                        self._images[addition] = Image(self._platform, self._sources, addition)
                except BuildError as error:
                    self._images[addition] = error
            if isinstance(found := self._images[addition], Image):
                return found
            errors.append(found)
        raise min(errors, key=lambda it: "is undefined" in str(it))

    def _unknown(self, name: str) -> str:
        names = list(dict.fromkeys(it.name for it in self.image.functions if it.name != "main"))
        text = f"{self._sources[0].path.name} has no function {name}"
        if close := difflib.get_close_matches(name, names, 1):
            return f"{text}; did you mean {close[0]}?"
        return f"{text} (it has {', '.join(names)})" if 0 < len(names) <= _MOST_LISTED else text

    def _run(self, image: Image, binding: Binding, callee: Function, launch: list[bytes] | None) -> Any:
        """`callee` is the bound function, or its forwarder."""
        function, platform = binding.function, self._platform
        if binding.refusal is not None:
            platform.refuse(_explain(function, binding.refusal))
        if launch is not None and 0 in struct.unpack("3I", launch[0]):
            return None
        if self._active not in (None, image):
            image.take_state(self._active, torch.cuda.current_stream().cuda_stream)
        self._active = image
        if launch is None:
            with contextlib.nullcontext() if binding.has_stream else _on_default_stream():
                result = arguments.decode(image.call(callee, binding.values), callee.result)
            if callee.result.identity != "cudaError":
                return result
            if result:
                image.last_error()
                platform.refuse(f"{function.name} returned {image.error_name(result)}")
            return None
        if shared := struct.unpack("N", launch[2])[0]:
            image.allow_shared(function, min(shared, 2**31 - 1))
        (image.launch if binding.is_whole else image.call)(callee, [*launch, *binding.values])
        if error := image.last_error():
            platform.refuse(f"the launch of {function.name} failed with {image.error_name(error)}")
        return None


def _source(path: Path, flags: list[str], database: Path | None) -> Source:
    if not path.is_file():
        raise Mistake(f"cannot load {path}: there is no such file")
    own = compile_commands.find(path) if database is None else compile_commands.read(database, path)
    return Source(path, (*own, *flags))


def _named(among: Sequence[_Named], name: str) -> list[_Named]:
    """A name needs its namespaces only where that is ambiguous."""
    wanted = name.replace(" ", "").removeprefix("::")
    spelt = [(it.name.replace(" ", ""), it) for it in among]
    return [it for own, it in spelt if own == wanted] or [
        it for own, it in spelt if own.endswith(f"::{wanted}")
    ]


def _is_instance(function: Function, name: str) -> bool:
    return function.name.endswith(">") and plain_name(function.name) == plain_name(name)


def _additions(name: str, args: Sequence[Any], *, is_kernel: bool) -> Iterator[str | None]:
    """The ways to make the compiler emit what a call means, the likeliest first. None takes its address."""

    def spelt(value: Any, *, deduces: bool) -> str:
        if isinstance(value, torch.Tensor):
            return glue.pointer_to(arguments.dtype_of(value))
        literals = ((bool, "false"), (numbers.Integral, "1"), (numbers.Real, "1.0f"))
        return next((text for kind, text in literals if deduces and isinstance(value, kind)), "{}")

    if "<" in name:
        yield None
    # Braces take no part in deduction, so that a number fits whatever type the tensors give it.
    for deduces in (False, True):
        given = [spelt(it, deduces=deduces) for it in args]
        yield glue.use_of(name, given, is_kernel=is_kernel)
        if not is_kernel:
            yield glue.use_of(name, [*given, "{}"], is_kernel=False)
    if "<" not in name:
        yield None


def _explain(function: Function, mismatch: Mismatch) -> str:
    if mismatch.index is None:
        return f"{function} {mismatch}"
    name = function.parameters[mismatch.index].name or f"argument {mismatch.index + 1}"
    return f"{function}: {name} {mismatch}"


@contextlib.contextmanager
def _on_default_stream() -> Iterator[None]:
    """A function that is given no stream works on the default one, so its caller must order that."""
    if (
        not torch.cuda.is_available()
        or (current := torch.cuda.current_stream()) == torch.cuda.default_stream()
    ):
        yield
        return
    torch.cuda.default_stream().wait_stream(current)
    try:
        yield
    finally:
        current.wait_stream(torch.cuda.default_stream())
