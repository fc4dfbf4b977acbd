"""Builds extensions with PyTorch's own headers, for a GPU or for the executor."""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import importlib.util
import itertools
import re
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..harness import session
from ..harness.bridge import command
from ..harness.session import LoadError
from ..headers import real_headers
from . import interposition, shim

Unit = tuple[str, list[str]]  # A file and its flags.

_OWN_LIBRARIES = re.compile(r"-l(torch|c10)\w*")
_UNTRACED = "-fno-sanitize-coverage=trace-pc"  # runner::untraced_flag

gpu_link_flags: list[str] | None = None  # None on the executor.
# An extension has a torch::autograd::Function.
has_backward = False


class Job(NamedTuple):
    """One extension."""

    units: list[Unit]
    link_flags: list[str]


def build(jobs: list[Job]) -> list[str]:
    """Gives each one's library. All their units compile side by side. Raises LoadError."""
    if not real_headers.folders():
        raise LoadError("PyTorch's and Python's C++ headers are not installed, and this build needs them")
    units = [job.units if gpu_link_flags is not None else list(map(_unoptimised, job.units)) for job in jobs]
    objects = iter(_step(b"compile", list(itertools.chain(*units))))
    return [
        _link(own, list(itertools.islice(objects, len(own))), foreign_libraries(job.link_flags))
        for job, own in zip(jobs, units, strict=True)
    ]


def prepare_to_load() -> None:
    if gpu_link_flags is None:
        shim.install()


def load(name: str, path: Path, *, as_module: bool) -> Any:
    prepare_to_load()
    try:
        if not as_module:
            ctypes.PyDLL(str(path))
            return str(path)
        loader = importlib.machinery.ExtensionFileLoader(name, str(path))
        module = importlib.util.module_from_spec(
            importlib.machinery.ModuleSpec(name, loader, origin=str(path))
        )
        loader.exec_module(module)
    except (ImportError, OSError) as error:
        raise LoadError(f"the extension {name} does not load: {error}") from error
    return module


def foreign_libraries(flags: list[str]) -> list[str]:
    return [flag for flag in flags if not _OWN_LIBRARIES.fullmatch(flag)]


def _unoptimised(unit: Unit) -> Unit:
    """The host's code then calls each inline function by its symbol, as interposition.py needs."""
    source, flags = unit
    host = ["-O0", "-fno-lto"]
    if not source.endswith(".cu"):
        return source, flags + host
    # nvcc's own -O is for the host alone, and would have the last word. One after -Xptxas is another's.
    kept = [
        flag
        for before, flag in itertools.pairwise(["", *flags])
        if not re.fullmatch(r"(-O|--optimize=)\d", flag) or re.fullmatch(r"-X\w+|--\w+-options", before)
    ]
    return source, kept + [f"-Xcompiler={it}" for it in host]


def _step(name: bytes, *arguments: Any) -> list[Any]:
    reply: list[Any] = command(name, *arguments)
    if reply and isinstance(reply[0], bool):
        raise real_headers.explained(real_headers.error_in(reply))
    return reply


def _link(units: list[Unit], objects: list[str], flags: list[str]) -> str:
    global has_backward
    symbols = command(b"replaceable_symbols", objects)
    has_backward |= any("7CppNode" in name for name, _ in symbols)
    if gpu_link_flags is not None:
        ours = [*gpu_link_flags, *_pytorch_libraries("c10_cuda", "torch_cuda")]
    else:
        source, wrapped = interposition.stubs(symbols, _shim_functions())
        folder = Path(session.SCRATCH, "interposition")
        folder.mkdir(exist_ok=True)
        (folder / "stubs.c").write_text(source)
        (folder / "options").write_text("".join(f"--wrap={it}\n" for it in wrapped))
        objects = objects + _step(b"compile", [(str(folder / "stubs.c"), [_UNTRACED])])
        ours = [f"-Wl,@{folder / 'options'}", _shim(), *_pytorch_libraries()]
    library: str
    library, session.arch = _step(b"link", units, objects, [*ours, *flags])
    return library


def _pytorch_libraries(*more: str) -> list[str]:
    """Python's own symbols stay undefined."""
    names = ("c10", "torch_cpu", "torch", "torch_python", *more)
    return ["-Wl,-z,undefs", f"-L{Path(torch.__file__).with_name('lib')}", *(f"-l{it}" for it in names)]


@functools.cache
def _shim() -> str:
    flags = ["-std=c++20", f"-D_GLIBCXX_USE_CXX11_ABI={torch._C._GLIBCXX_USE_CXX11_ABI:d}", _UNTRACED]
    flags += [f"-I{it}" for it in (*real_headers.folders(), *real_headers.cuda_folders())]
    library: str = _step(
        b"build", [(f"{real_headers.THIN}/warpcheck/shim/shim.cpp", flags)], _pytorch_libraries()
    )[0]
    return library


@functools.cache
def _shim_functions() -> set[str]:
    return set(command(b"exported_functions", _shim()))
