"""What `load` returns. Until something is called outside a worker, it imports and builds nothing."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warpcheck._specs.declaration import SpecError

if TYPE_CHECKING:
    from .program import Program

StrPath = str | os.PathLike[str]


def load(
    source: StrPath,
    *more_sources: StrPath,
    include_dirs: Sequence[StrPath] = (),
    flags: Sequence[str] = (),
    compile_commands: StrPath | None = None,
) -> Library:
    """The host functions and kernels of CUDA sources. Paths are relative to the file that calls this.

    `flags` go to nvcc, after those of `compile_commands`. By default that is a compile_commands.json that
    lists the source, in a folder above it or in such a folder's `build`.
    """
    for name, value in (("include_dirs", include_dirs), ("flags", flags)):
        if isinstance(value, (str, os.PathLike)):
            raise TypeError(f"{name} takes a list, not one string")
    folder = Path(sys._getframe(1).f_globals.get("__file__", "script")).absolute().parent
    sources = [beside(folder, it) for it in (source, *more_sources)]
    all_flags = [*(f"-I{beside(folder, it)}" for it in include_dirs), *anchored(flags, folder)]
    library = Library(sources, all_flags, None if compile_commands is None else folder / compile_commands)
    if _is_in_worker():
        # Before the worker forks, so that each of its children has it.
        library._program  # noqa: B018
    return library


def beside(folder: Path, path: StrPath) -> Path:
    """One spelling for each file, so that its builds are found in the cache."""
    return Path(os.path.normpath(folder.resolve() / path))


def anchored(flags: Sequence[str], folder: Path) -> list[str]:
    """With the folders that they name made absolute."""
    result = []
    for before, flag in zip(("", *flags), flags, strict=False):
        if before in ("-I", "-L", "-isystem"):
            result.append(str(beside(folder, flag)))
        else:
            is_path = flag.startswith(("-I", "-L")) and len(flag) > 2
            result.append(f"{flag[:2]}{beside(folder, flag[2:])}" if is_path else flag)
    return result


def _is_in_worker() -> bool:
    return "warpcheck._worker.harness.session" in sys.modules


class Library:
    """`library.name` and `library["name<float, 4>"]` are functions, or namespaces. A variable can be set."""

    _sources: list[Path]
    _flags: list[str]
    _database: Path | None

    def __init__(self, sources: list[Path], flags: list[str], database: Path | None) -> None:
        vars(self).update(_sources=sources, _flags=flags, _database=database)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__") or name == "_program":
            raise AttributeError(name)
        return Function(self, name)

    def __getitem__(self, name: str) -> Function:
        if not isinstance(name, str):
            raise TypeError("a kernel is launched as library.kernel[grid, block](...)")
        return Function(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not _is_only_being_read():
            self._program.assign(name, value)

    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return f"warpcheck.load({str(self._sources[0])!r})"

    @functools.cached_property
    def _program(self) -> Program:
        if "warpcheck._reference.main" in sys.modules:
            raise SpecError(
                "the inputs and the reference must be plain PyTorch, and call nothing that is loaded"
            )
        from .program import Program

        home = "warpcheck._worker.native" if _is_in_worker() else "warpcheck._native.platform"
        return Program(importlib.import_module(home).Platform(), self._sources, self._flags, self._database)


class Function:
    """Call a host function, or launch a kernel as `function[grid, block, shared bytes, stream](...)`."""

    def __init__(self, library: Library, name: str, configuration: tuple[Any, ...] | None = None) -> None:
        self._library = library
        self._name = name
        self._configuration = configuration

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__"):
            raise AttributeError(name)
        return Function(self._library, f"{self._name}::{name}")

    def __getitem__(self, configuration: Any) -> Function:
        if isinstance(configuration, str):
            return Function(self._library, f"{self._name}::{configuration}")
        given = configuration if isinstance(configuration, tuple) else (configuration,)
        return Function(self._library, self._name, given)

    def __iter__(self) -> Any:
        raise TypeError(f"{self._name} is a function")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_only_being_read():
            return None
        return self._library._program.call(self._name, self._configuration, args, kwargs)

    def __repr__(self) -> str:
        return f"{self._library!r}[{self._name!r}]"


def _is_only_being_read() -> bool:
    """Whether the call stands at the top level of a file that is imported where nothing could run it."""
    caller = sys._getframe(2)
    if (
        _is_in_worker()
        or caller.f_code.co_name != "<module>"
        or caller.f_globals.get("__name__") == "__main__"
    ):
        return False
    return not importlib.import_module("torch").cuda.is_available()
