"""Runs Triton's compiler: out of the watchdog's sight, from a cache, and at a price that no cache changes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import os
import re
import shutil
import threading
from pathlib import Path
from typing import Any

import triton
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler.code_generator import CodeGenerator

from warpcheck._common import dependencies

from ..harness import call, errors, lines, session
from ..harness.bridge import command
from ..harness.errors import in_pytorch
from . import advice, failures, record, sources

# A kernel's weight is roughly the instructions of one thread. Past this, compiling takes minutes.
_MOST_WEIGHT = 100_000
_NODES_OF_A_WEIGHT = 4  # Of the syntax tree, which tl.static_range walks once for each turn.
# In the unit of CallStatistics::cost.
_LEAST_COST = 6_000_000
_COST_OF_A_WEIGHT = 10_000
_MOST_CACHED = 2000

_TENSOR = re.compile(r"tensor<((?:\d+x)+)")
_USED = Path(session.SCRATCH, "triton-used")

_compile = triton.compile
_visit = CodeGenerator.visit


class _Progress(threading.local):
    nodes = 0


_progress = _Progress()
_keeps_accounts = True


class _TooHeavy(BaseException):
    """Its argument is the weight."""


def _limit() -> int:
    return (call.current.most_weight if call.current else 0) or _MOST_WEIGHT


def _admit(weight: int) -> int:
    if weight > _limit():
        raise _TooHeavy(weight)
    return weight


def _counted_visit(generator: Any, node: Any) -> Any:
    _progress.nodes += 1
    _admit(_progress.nodes // _NODES_OF_A_WEIGHT)
    return _visit(generator, node)


def _weight_of(ir: str, threads: int) -> int:
    def elements(operation: str) -> int:
        return max((math.prod(map(int, it[:-1].split("x"))) for it in _TENSOR.findall(operation)), default=0)

    in_threads = sum(elements(it) // threads + 1 for it in ir.split("\n") if not it.startswith("#"))
    return max(in_threads, _progress.nodes // _NODES_OF_A_WEIGHT)


class Backend(CUDABackend):  # type: ignore[misc, unused-ignore]
    """Weighs a kernel before the slow stages."""

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        super().add_stages(stages, options, language)
        lower = stages["llir"]

        def weigh_and_lower(module: Any, metadata: dict[str, Any]) -> Any:
            ir = str(module)
            metadata["weight"] = _admit(_weight_of(ir, options.num_warps * options.warp_size))
            metadata["has_inline_asm"] = "inline_asm" in ir
            return lower(module, metadata)

        stages["llir"] = weigh_and_lower

    def hash(self) -> str:
        return f"{super().hash()}-{type(self).__name__}"


class PtxBackend(Backend):
    """Its binary is the PTX and advice. ptxas takes half of the time, so it runs only where it may object."""

    def make_ttgir(self, module: Any, metadata: dict[str, Any], *rest: Any) -> Any:
        metadata["advice"] = advice.on_code(str(module))
        return super().make_ttgir(module, metadata, *rest)

    def make_cubin(self, ptx: str, metadata: dict[str, Any], options: Any, arch: int) -> bytes:
        if metadata["has_inline_asm"] or options.maxnreg or arch < 80:
            super().make_cubin(ptx, metadata, options, arch)
        return json.dumps((sources.with_true_lines(ptx), metadata.get("advice", []))).encode()


def _account(name: str, weight: int) -> None:
    """A kernel costs something once in a check, in whichever process first uses it."""
    with record.amended() as it, contextlib.suppress(FileExistsError), dependencies.unwatched():
        it.weight = max(it.weight, weight)
        (_USED / name).touch(exist_ok=False)
        it.cost += _LEAST_COST + _COST_OF_A_WEIGHT * min(weight, _limit())


def keep_no_accounts() -> None:
    """For a process that only fills the cache, and must tell the harness nothing."""
    global _keeps_accounts
    _keeps_accounts = False


def has_missed_the_cache() -> bool:
    """Of this thread's last kernel."""
    return _progress.nodes > 0


def _compile_and_account(source: Any, *args: Any, **kwargs: Any) -> Any:
    name = getattr(source, "name", source)
    _progress.nodes = 0
    if not _keeps_accounts:
        return _compile(source, *args, **kwargs)
    try:
        with session.busy(), dependencies.unwatched():
            kernel = in_pytorch(_compile, (source, *args), kwargs)
            with contextlib.suppress(OSError):
                os.utime(os.path.dirname(next(iter(kernel.metadata_group.values()))))
        _admit(kernel.metadata.weight)
    except _TooHeavy:
        with record.amended() as it:
            it.weight, it.cost = _limit() + 1, it.cost + _LEAST_COST
        if _limit() < _MOST_WEIGHT:
            session.unknown_reached_host()
        session.lack(
            f"the time to compile {name}, whose blocks or unrolled loops are very large", lines.current()
        )
    except Exception as error:
        with record.amended() as it:
            it.cost += _LEAST_COST // 2
        failures.note(error, name)
        raise
    _account(kernel.hash, kernel.metadata.weight)
    return kernel


def _cache_folder() -> str:
    """Drops the entries that have gone unused for the longest."""
    if root := command(b"cache_folder"):
        folder = os.path.abspath(os.path.join(root, "triton"))
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            for entry in sorted(os.scandir(folder), key=lambda it: -it.stat().st_mtime)[_MOST_CACHED:]:
                shutil.rmtree(entry, ignore_errors=True)
        if os.access(folder, os.W_OK):
            return folder
    return os.path.join(session.SCRATCH, "triton")


def _installation() -> str:
    """Stands in for Triton's own key, which reads half a gigabyte in every process."""
    library = os.stat(triton._C.libtriton.__file__)
    ours = [Path(it).read_bytes() for it in (__file__, advice.__file__, sources.__file__)]
    described = (triton.__version__, triton.__file__, library.st_size, library.st_mtime_ns, ours)
    return hashlib.sha256(ascii(described).encode()).hexdigest()


def install(backend: type[Backend], driver: type[Any]) -> None:
    knobs = triton.knobs
    knobs.runtime.interpret = knobs.compilation.disable_line_info = knobs.autotuning.cache = False
    triton.backends.backends["nvidia"] = triton.backends.Backend(backend, driver)
    triton.compile = triton.compiler.compile = triton.compiler.compiler.compile = _compile_and_account
    CodeGenerator.visit = _counted_visit
    errors.diagnosers.append(failures.diagnose)
    with dependencies.unwatched():
        _USED.mkdir(exist_ok=True)
        knobs.cache.dir = _cache_folder()
        key = _installation()
    triton.runtime.cache.triton_key = lambda: key
