"""Triton on a GPU keeps its own driver. The harness only has to hear of its launches."""

from __future__ import annotations

import operator
from typing import Any

from triton.backends.nvidia.driver import CudaDriver, CudaLauncher

from ..harness import lines, session
from ..harness.bridge import command
from ..harness.errors import in_pytorch
from . import autotune, compiler, record, sources

_INVALID_VALUE = 1  # cudaErrorInvalidValue


class _Launcher(CudaLauncher):  # type: ignore[misc, unused-ignore]
    def __init__(self, source: Any, metadata: Any) -> None:
        with session.busy():  # It may compile C.
            super().__init__(source, metadata)
        self._block = ((metadata.num_warps * metadata.warp_size, 1, 1), metadata.shared)

    def __call__(self, x: Any, y: Any, z: Any, stream: int, *rest: Any) -> None:
        def tell(error: int) -> None:
            grid = tuple(map(operator.index, (x, y, z)))
            if min(grid) > 0:
                command(b"gpu_launched", (grid, *self._block, stream, error), lines.current())

        if autotune.skips_launch():
            return
        with record.amended():
            try:
                in_pytorch(super().__call__, (x, y, z, stream, *rest), {})
            except RuntimeError as error:
                if "invalid argument" in str(error):
                    tell(_INVALID_VALUE)
                raise
        tell(0)


class _Driver(CudaDriver):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        with session.busy():
            super().__init__()
        self.launcher_cls = _Launcher


def install() -> None:
    compiler.install(compiler.Backend, _Driver)
    sources.install()
    # `bench` wants the configuration that a card would pick.
    if not command(b"is_for_timing"):
        autotune.install()
