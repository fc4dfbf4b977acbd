"""A spec and its sizes, choices and assumptions. Nothing here imports PyTorch."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from warpcheck.laws import Law

Layouts = Literal["any", "rows", "contiguous"]
Allowance = Literal["ftz", "tf32", "fast-math", "finite-only"]

_made: list[Spec] = []
_assuming = True


class SpecError(ValueError):
    """A mistake in a spec. Without a `spec`, the traceback says where."""

    def __init__(self, message: str, spec: Spec | None = None) -> None:
        super().__init__(message)
        self.spec = spec


class Excluded(Exception):
    """An assumption does not hold, so the case is dropped."""


@dataclass(frozen=True)
class Size:
    nominal: int
    min: int = 0
    max: int | None = None
    multiple_of: int = 1

    def objection(self, value: int) -> str | None:
        if value < self.min:
            return f"at least {self.min}"
        if self.max is not None and value > self.max:
            return f"at most {self.max}"
        return f"a multiple of {self.multiple_of}" if value % self.multiple_of else None


@dataclass(frozen=True)
class OneOf:
    options: tuple[Any, ...]

    @property
    def labels(self) -> list[str]:
        """They stand in case files, and so must not change from run to run."""
        texts = [getattr(it, "__name__", None) or re.sub(r" at 0x\w+", "", repr(it)) for it in self.options]
        return [it if texts.count(it) == 1 else f"{it} #{k + 1}" for k, it in enumerate(texts)]


def size(nominal: int, *, min: int = 0, max: int | None = None, multiple_of: int = 1) -> Any:
    """A size that keeps to these limits. It may be zero unless `min` says otherwise."""
    numbers = (nominal, min, nominal if max is None else max, multiple_of)
    if not all(type(it) is int for it in numbers) or builtins.min(nominal, min + 1, multiple_of) < 1:
        raise SpecError("size takes whole numbers: a nominal size and multiple_of from 1, and min from 0")
    declared = Size(nominal, min, max, multiple_of)
    if objection := declared.objection(nominal):
        raise SpecError(f"the nominal size {nominal} is not {objection}")
    return declared


def one_of(*options: Any) -> Any:
    """A choice. The first option is the nominal one."""
    if not options or any(isinstance(it, (Size, OneOf)) for it in options):
        raise SpecError("one_of takes one or more plain values")
    return OneOf(options)


def assume(condition: object) -> None:
    """Drops the case unless the condition holds."""
    if _assuming and not condition:
        raise Excluded("an assumption does not hold")


@contextlib.contextmanager
def unassuming() -> Iterator[None]:
    global _assuming
    before, _assuming = _assuming, False
    try:
        yield
    finally:
        _assuming = before


class Spec:
    """It can be called as its function can."""

    __test__ = False  # Whatever its name, pytest must not call it as a test.

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Callable[..., Any],
        reference: Callable[..., Any] | None,
        laws: Sequence[Law | Callable[..., Any]],
        layouts: Layouts,
        allow: Sequence[Allowance],
        place: tuple[str, int],
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.inputs = inputs
        self.reference = reference
        self.laws = laws
        self.layouts = layouts
        self.allow = allow
        self.file, self.line = place
        parameters = inspect.signature(inputs).parameters.values()
        if bare := [it.name for it in parameters if it.default is it.empty]:
            raise SpecError(
                f"the inputs' parameter {bare[0]} needs a default: its nominal size, or one_of(…)"
            )
        defaults = {it.name: it.default for it in parameters}
        self.sizes = {
            name: it if isinstance(it, Size) else Size(it)
            for name, it in defaults.items()
            if isinstance(it, Size) or (type(it) is int and it > 0)
        }
        self.choices = {name: it for name, it in defaults.items() if isinstance(it, OneOf)}
        self.kept = [name for name in defaults if name not in self.sizes and name not in self.choices]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def objection(self) -> str | None:
        """To a word in its options. That is no error of the file's, whose other specs can be checked."""
        for option, given, words in ("layouts", [self.layouts], Layouts), ("allow", self.allow, Allowance):
            for value in given:
                if value not in get_args(words):
                    return f"{option} has no {value!r}; it takes {', '.join(map(repr, get_args(words)))}"
        return None


def spec(
    inputs: Callable[..., Any],
    reference: Callable[..., Any] | None = None,
    *,
    laws: Sequence[Law | Callable[..., Any]] = (),
    layouts: Layouts = "any",
    allow: Sequence[Allowance] = (),
) -> Callable[[Callable[..., Any]], Spec]:
    """Makes a spec of the function that calls the kernel. docs/specs.md describes each argument."""
    if not callable(inputs) or not (reference is None or callable(reference)):
        raise SpecError("the inputs and the reference must be functions, and not what a call of one gives")
    if not isinstance(laws, (list, tuple)) or not all(isinstance(it, Law) or callable(it) for it in laws):
        raise SpecError("laws takes a list of those in warpcheck.laws, and of functions")
    if not isinstance(allow, (list, tuple, set)):
        raise SpecError(f"allow takes a list, as in allow=[{allow!r}]")
    caller = inspect.stack(0)[1]

    def decorate(function: Callable[..., Any]) -> Spec:
        _made.append(
            Spec(function, inputs, reference, laws, layouts, allow, (caller.filename, caller.lineno))
        )
        return _made[-1]

    return decorate


def specs_of(variables: Mapping[str, Any], file: str) -> dict[str, Spec]:
    """Those that a file has made or imported. One that stands under another name than its own takes that."""
    specs: dict[str, Spec] = {}
    for each in _made:
        names = [name for name, it in variables.items() if it is each]
        own = getattr(each, "__name__", "")
        if names or each.file == file:
            name = names[0] if names and own not in names else own
            if specs.setdefault(name, each) is not each or not name.isidentifier():
                raise SpecError(f"this spec needs a name of its own, and has {name or 'none'}", each)
    return specs
