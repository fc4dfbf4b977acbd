"""Builds the kernels for this card, calls them and cuBLAS on tensors, and times calls."""

import ctypes
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

KERNELS = Path(__file__).resolve().parent.parent
OPERATORS = ("triu_matmul", "scalar_mul", "triplet_loss", "triu_indices")
SOURCES = [KERNELS / name / f"{name}.cu" for name in OPERATORS] + [KERNELS / "benchmark" / "read.cu"]
REPEATS = 21


def build() -> ctypes.CDLL:
    nvcc = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if nvcc is None:
        raise SystemExit("The benchmark needs nvcc on the PATH.")
    major, minor = torch.cuda.get_device_capability()
    command = [nvcc, "-std=c++17", f"-arch=sm_{major}{minor}", "-Xcompiler=-O2,-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        objects = {source: f"{folder}/{source.stem}.o" for source in SOURCES}
        jobs = [subprocess.Popen([*command, "-c", source, "-o", out]) for source, out in objects.items()]
        statuses = [job.wait() for job in jobs]
        if any(statuses):
            raise SystemExit("The kernels did not build.")
        subprocess.run([*command, "-shared", *objects.values(), "-o", f"{folder}/kernels.so"], check=True)
        return ctypes.CDLL(f"{folder}/kernels.so")


def pointer(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


class Device:
    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise SystemExit("The benchmark needs a GPU, and a CUDA build of PyTorch.")
        self._kernels = build()
        self._cublas = ctypes.CDLL(f"libcublas.so.{str(torch.version.cuda).split('.')[0]}")
        self._evictor = torch.ones(1 << 28, device="cuda")
        self._sink = torch.zeros(1, dtype=torch.int32, device="cuda")
        self._handle = ctypes.c_void_p(torch.cuda.current_blas_handle())

    def call(self, name: str, *arguments: torch.Tensor | int | float) -> None:
        """Calls an entry point on the null stream. A float64 first argument picks the float64 one."""
        wide = getattr(arguments[0], "dtype", None) == torch.float64

        def convert(argument: torch.Tensor | int | float) -> object:
            if isinstance(argument, int):
                return ctypes.c_int64(argument)
            if isinstance(argument, float):
                return ctypes.c_double(argument) if wide else ctypes.c_float(argument)
            return pointer(argument)

        function = getattr(self._kernels, f"{name}_f64" if wide else name)
        if error := function(*map(convert, arguments), None):
            raise RuntimeError(f"{name} returned CUDA error {error}")

    def read(self, data: torch.Tensor) -> None:
        self.call("read_bytes", data.view(torch.uint8), data.nbytes, self._sink)

    def trmm(self, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
        """c = a @ b for upper-triangular a. To cuBLAS, that is a lower-triangular factor on the right."""
        wide = a.dtype == torch.float64
        function = self._cublas.cublasDtrmm_v2 if wide else self._cublas.cublasStrmm_v2
        one = ctypes.byref(ctypes.c_double(1) if wide else ctypes.c_float(1))
        right, lower, as_it_is, with_diagonal = 1, 0, 0, 0
        modes = (right, lower, as_it_is, with_diagonal)
        n = len(a)
        if status := function(self._handle, *modes, n, n, one, pointer(a), n, pointer(b), n, pointer(c), n):
            raise RuntimeError(f"trmm returned cuBLAS status {status}")

    def time(self, *calls: Callable[[], object]) -> list[tuple[float, float]]:
        """For each call, the median and the interquartile range of its time in microseconds.

        The calls take turns, so that a drift of the clocks falls on all alike. Before each, a long read
        empties the cache, and gives the host time to queue the call.
        """
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        samples: list[list[float]] = [[] for _ in calls]
        for _ in range(1 + REPEATS):
            for call, times in zip(calls, samples, strict=True):
                self.read(self._evictor)
                start.record()
                call()
                end.record()
                end.synchronize()
                times.append(1000 * start.elapsed_time(end))
        quartiles = (statistics.quantiles(times[1:], n=4) for times in samples)
        return [(median, high - low) for low, median, high in quartiles]
