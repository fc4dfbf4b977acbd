"""The driver that Triton gets in place of NVIDIA's. Its device is the executor."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver

from ..device import streams
from ..harness.bridge import command
from . import autotune, compiler, cublas, sources, tensor_maps
from .launcher import Kernel, Launcher

_PLACES = re.compile(r"^\s*\.(?:loc|file)\b.*|//.*|\.section\b[\s\S]*", re.MULTILINE)
_MOST_THREADS = 1024
# Only ptxas knows. A block of any size fits with so many.
_REGISTERS = 64


class _Utilities:
    """As in Triton's driver.c."""

    def load_binary(self, name: str, binary: bytes, _shared: int, _device: int) -> tuple[Any, ...]:
        ptx, advice = json.loads(binary)
        specialisation = int.from_bytes(hashlib.sha256(_PLACES.sub("", ptx).encode()).digest()[:7], "little")
        handle = command(b"triton_load", ptx, name, specialisation)
        return handle, Kernel(handle, advice), _REGISTERS, 0, _MOST_THREADS

    def unload_module(self, _module: int) -> None:
        """A module stays, since findings may still speak of its code."""

    def get_device_properties(self, _device: int) -> dict[str, int]:
        card = torch.cuda.get_device_properties(0)
        return {
            "max_shared_mem": card.shared_memory_per_block_optin,
            "max_num_regs": card.regs_per_multiprocessor,
            "multiprocessor_count": card.multi_processor_count,
            "warpSize": card.warp_size,
            "sm_clock_rate": card.clock_rate,
            "mem_clock_rate": card.memory_clock_rate,
            "mem_bus_width": card.memory_bus_width,
        }

    def set_printf_fifo_size(self, _size: int) -> None:
        """The executor prints at once."""

    fill_tma_descriptor = fill_tma_descriptor_tiled = staticmethod(tensor_maps.tiled)
    fill_tma_descriptor_im2col = staticmethod(tensor_maps.im2col)


class Driver(CudaDriver):  # type: ignore[misc, unused-ignore]
    utils = _Utilities()
    launcher_cls = Launcher

    def __init__(self) -> None:
        self.get_device_capability = torch.cuda.get_device_capability
        self.get_current_device = torch.cuda.current_device
        self.set_current_device = torch.cuda.set_device

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_stream(self, _device: int | None = None) -> int:
        return streams.current.handle

    def get_current_target(self) -> Any:
        major, minor = self.get_device_capability()
        return GPUTarget("cuda", 10 * major + minor, 32)

    def get_benchmarker(self) -> Any:
        return autotune.run_once


def install() -> None:
    compiler.install(compiler.PtxBackend, Driver)
    sources.install()
    autotune.install()
    triton._C.libtriton.nvidia.cublas.CublasLt = cublas.CublasLt
    triton.runtime.driver.set_active(Driver())
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = autotune.run_once
