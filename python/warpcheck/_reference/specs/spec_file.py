"""Imports a file of specs for their inputs and references alone. Nothing is built, and no kernel runs."""

from __future__ import annotations

import contextlib
import sys
import types
from collections.abc import Sequence
from typing import Any

import torch

from warpcheck._common import script
from warpcheck._specs.declaration import Spec, SpecError, specs_of

from ..model.inputs import OffTheGpu
from ..model.source import ProblemError, line_of, parse
from .combinations import covering
from .declared_space import DeclaredSpace
from .spec_problem import SpecProblem
from .spec_source import SpecSource, nominal_sizes


class _Unbuilt:
    """Stands for an extension, and for each of its functions."""

    def __getattr__(self, name: str) -> _Unbuilt:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *_args: Any, **_kwargs: Any) -> Any:
        raise SpecError(
            "the inputs and the reference must be plain PyTorch, and use no extension of the file"
        )


def _leave_builds_out() -> None:
    builders = types.ModuleType("torch.utils.cpp_extension")
    vars(builders).update(dict.fromkeys(("load", "load_inline"), lambda *_args, **_kwargs: _Unbuilt()))
    sys.modules[builders.__name__] = vars(torch.utils)["cpp_extension"] = builders
    vars(torch).update(compile=_uncompiled)


def _uncompiled(function: Any = None, *_args: Any, **_options: Any) -> Any:
    return _uncompiled if function is None else function


class SpecFile:
    def __init__(self, path: str) -> None:
        """Raises ProblemError."""
        self._path = path
        # What only the kernel needs may fail here. The worker runs the file too, and reports its real errors.
        self._failure: BaseException | None = None
        self._problems: dict[tuple[str, tuple[int, ...]], SpecProblem | None] = {}
        tree, compiled = parse(path)
        _leave_builds_out()
        script.pose_as(path)
        variables = script.new_module("warpcheck_specs", path)
        for statement in tree.body:
            try:
                with OffTheGpu():
                    exec(compiled(statement), variables)
            except BaseException as error:
                self._failure = self._failure or error
        self._specs: dict[str, Spec] = {}
        with contextlib.suppress(SpecError):
            self._specs = specs_of(variables, path)

    def outline(self, name: str) -> dict[str, Any]:
        spec = self._spec(name)
        counts = [len(it.options) for it in spec.choices.values()]
        others, valid = covering(counts, lambda chosen: nominal_sizes(spec, chosen) is not None)
        share = (
            "every combination"
            if len(others) + 1 == valid
            else f"{len(others) + 1} combinations, with every pair of options"
        )
        return {
            "choices": [(name, it.labels) for name, it in spec.choices.items()],
            "others": others,
            "note": f"Choices varied: {', '.join(spec.choices)}, in {share}." if others else "",
        }

    def problem(self, name: str, chosen: Sequence[int]) -> SpecProblem | None:
        """None if the spec's assumptions exclude these choices."""
        key = name, tuple(chosen)
        if key not in self._problems:
            self._problems[key] = self._make(*key)
        return self._problems[key]

    def _make(self, name: str, chosen: tuple[int, ...]) -> SpecProblem | None:
        spec = self._spec(name)
        sizes = nominal_sizes(spec, chosen) if any(chosen) else [it.nominal for it in spec.sizes.values()]
        if sizes is None:
            return None
        source = SpecSource(self._path, name, spec, chosen, sizes)
        try:
            return SpecProblem(DeclaredSpace(source))
        except ProblemError as error:
            if isinstance(error.__cause__, NameError) and self._failure:
                raise self._unimported() from error
            choices = f" (with {source.describe_choices()})" if any(chosen) else ""
            raise ProblemError(
                f"{error}{choices}", error.line or source.line, our_limit=error.our_limit
            ) from error

    def _spec(self, name: str) -> Spec:
        if name not in self._specs:
            raise (
                self._unimported()
                if self._failure
                else ProblemError(f"{name} is defined only where there is a GPU")
            )
        if objection := self._specs[name].objection():
            raise ProblemError(objection, self._specs[name].line)
        return self._specs[name]

    def _unimported(self) -> ProblemError:
        assert self._failure is not None
        return ProblemError(
            f"the reference runs with no kernels, and then this fails: {script.brief(self._failure)}",
            line_of(self._failure, self._path),
        )
