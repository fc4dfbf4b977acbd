"""`warpcheck.load` in a worker: the bridge builds, and a mistake makes the file unusable."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import torch

from warpcheck._common import dependencies
from warpcheck._native import platform
from warpcheck._native.tools import BuildError, Mistake

from .device import host, pace, pinned
from .extension import real_builds
from .harness import lines, session
from .harness.bridge import command
from .harness.errors import Refusal
from .harness.session import Line, LoadError
from .headers import real_headers
from .tensors import buffers

_RELAY = """#line {line} "{file}"
extern "C" void relay(void (*function)(void*, void*), void* a, void* b) {{ function(a, b); }}
"""


class Platform(platform.Platform):
    @functools.cached_property
    def folder(self) -> Path:
        path = Path(session.SCRATCH, "load")
        path.mkdir(exist_ok=True)
        return path

    def toolkit(self) -> Path:
        return Path(str(real_headers.CUDA_HOME))

    def link(self, units: Sequence[platform.Unit], linker_flags: Sequence[str]) -> Path:
        flags = [f"-Wl,{it}" for it in linker_flags]
        is_cuda = units[0][0].endswith(".cu")
        if is_cuda and real_builds.gpu_link_flags is not None:
            flags += [*real_builds.gpu_link_flags, "-Wl,--as-needed", *self.cuda_libraries()]
        reply = command(b"build", list(units), flags)
        if len(reply) != 2:
            error = real_headers.error_in(reply)
            if error.our_limit:
                session.fail(error)
            raise BuildError(str(error), error.line)
        if is_cuda:
            session.arch = reply[1]
        return Path(reply[0])

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        session.require_build_tools()
        with session.busy(), dependencies.unwatched():
            yield

    def launch(self, function: Any, kernel: int, values: Any) -> None:
        """Findings take their lines from the native stack, so a frame there stands for the caller's."""
        line = lines.current()
        self._relay(line)(function, ctypes.c_void_p(kernel), values) if line.number else function(
            kernel, values
        )

    @functools.cache  # noqa: B019
    def _relay(self, line: Line) -> Any:
        text = _RELAY.format(line=line.number, file=command(b"spellable_path", line.file))
        # In DWARF 5, addr2line 2.40 takes the first file that has code for the unit's own.
        unit = (self.write(text, ".cpp"), ["-gdwarf-4"])
        with self.building():
            library = self.once(line, lambda: self.link([unit], []))
        return ctypes.PyDLL(str(library)).relay

    def is_on_device(self, tensor: torch.Tensor) -> bool:
        if real_builds.gpu_link_flags is not None:
            return super().is_on_device(tensor)
        with torch._C.DisableTorchFunction():
            return buffers.on_device(tensor) or pinned.is_pinned(tensor)

    def address_of(self, tensor: torch.Tensor) -> int:
        if real_builds.gpu_link_flags is not None:
            return super().address_of(tensor)
        with torch._C.DisableTorchFunction():
            return host.address_of(tensor)

    def count_call(self) -> None:
        pace.count_operation(from_cpp=True)

    def reject(self, error: Mistake | BuildError) -> NoReturn:
        place = Line(*error.place) if isinstance(error, BuildError) else Line()
        session.fail(LoadError(str(error), place if place.number else lines.current()))

    def refuse(self, message: str) -> NoReturn:
        raise Refusal(message)

    def lack(self, what: str) -> NoReturn:
        if real_builds.gpu_link_flags is not None:
            session.fail(LoadError(f"warpcheck lacks {what}", lines.current(), our_limit=True))
        session.lack(what, lines.current())
