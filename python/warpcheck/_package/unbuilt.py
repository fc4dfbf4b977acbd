"""Stands in for a package's extensions where a spec is only imported, so that its Python can be used."""

from __future__ import annotations

import ast
import contextlib
import os
import re
from importlib.abc import Loader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import torch

from .plan import Plan

_STRING = r'"(?:\\.|[^"\\\n])*"'
# TORCH_LIBRARY(name, m) and its kin, or else m.def("schema").
_REGISTRATION = re.compile(
    rf"TORCH_LIBRARY\w*\(\s*(?P<namespace>\w+)|\.\s*def\(\s*(?:\w+\(\s*)?(?P<schema>(?:{_STRING}\s*)+)"
)

_libraries: list[Any] = []  # Their operators last as long as they do.


class _Absent:
    """Whatever a compiled module would hold."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}")

    def __mro_entries__(self, _bases: tuple[Any, ...]) -> tuple[type, ...]:
        return ()

    def __call__(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise RuntimeError(f"{self.__name__} is compiled code, which only a spec's own function can call")


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__getattr__=_Absent(module.__name__).__getattr__)


def loaders(plan: Plan) -> dict[str, Loader]:
    """Also declares the extensions' operators, since a package's Python registers more for them."""
    for extension in plan.extensions:
        for unit in extension.units:
            _declare_operators(Path(unit.source).read_text(errors="replace"), unit.flags)
    files = {os.path.realpath(it.file) for it in plan.extensions}
    load = torch.ops.load_library
    vars(torch.ops).update(load_library=lambda path: None if os.path.realpath(path) in files else load(path))
    return dict.fromkeys(map(plan.module_of, plan.extensions), _Loader())


def _declare_operators(text: str, flags: list[str]) -> None:
    macros = dict(re.findall(r"(?:^-D|#\s*define\s+)(\w+)[= ](\w+)", "\n".join([*flags, text]), re.MULTILINE))
    library = None
    for found in _REGISTRATION.finditer(text):
        if namespace := found["namespace"]:
            library = torch.library.Library(macros.get(namespace, namespace), "FRAGMENT")
            _libraries.append(library)
        elif library is not None:
            # Both sides of an #if are read, so an operator may come twice.
            with contextlib.suppress(RuntimeError, ValueError, SyntaxError):
                schema = ast.literal_eval(f"({found['schema']})")
                library.define(schema if "(" in schema else f"{schema}(Tensor x) -> Tensor")
