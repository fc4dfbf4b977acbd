"""Where sources are built and their functions run: here, with nvcc and a GPU. A worker has its own."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from warpcheck._program import environment

from .tools import BuildError, Declined, Mistake, Unsupported, run

if TYPE_CHECKING:
    import torch

Unit = tuple[str, list[str]]  # A file and its flags.
_Made = TypeVar("_Made")

# A file that calls one of these needs no flag for it, as compile_commands.json would give none.
_LIBRARIES = ("cublas", "cublasLt", "curand", "cufft", "cusparse", "cusolver", "cudnn", "cuda")


class Platform:
    @functools.cached_property
    def folder(self) -> Path:
        """For files that last as long as the libraries."""
        path = tempfile.mkdtemp(prefix="warpcheck-")
        atexit.register(shutil.rmtree, path)
        return Path(path)

    def write(self, contents: str | bytes, suffix: str) -> str:
        """Gives the path, which is the same for the same contents."""
        path = self._path(contents, suffix)
        path.write_bytes(os.fsencode(contents))
        return str(path)

    def once(self, key: object, make: Callable[[], _Made]) -> _Made:
        """Spares the work, or its BuildError, to the other processes that share the folder."""
        record = self._path(ascii(key), ".pickle")
        if not record.exists():
            try:
                record.write_bytes(pickle.dumps(make()))
            except BuildError as error:
                record.write_bytes(pickle.dumps(error))
        made: _Made | BuildError = pickle.loads(record.read_bytes())
        if isinstance(made, BuildError):
            raise made
        return made

    def _path(self, key: str | bytes, suffix: str) -> Path:
        return self.folder / (hashlib.sha256(os.fsencode(key)).hexdigest()[:16] + suffix)

    def toolkit(self) -> Path:
        named = environment().get("WARPCHECK_NVCC") or "nvcc"
        home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        if (nvcc := shutil.which(named) or shutil.which(f"{home}/bin/nvcc")) is None:
            raise BuildError("nvcc was not found: put the CUDA Toolkit's on PATH, or set WARPCHECK_NVCC")
        return Path(nvcc).resolve().parent.parent

    def link(self, units: Sequence[Unit], linker_flags: Sequence[str]) -> Path:
        """Gives a shared library, whose device code is not compressed. Raises BuildError."""
        home, work = self.toolkit(), Path(tempfile.mkdtemp(dir=self.folder))
        nvcc, library = str(home / "bin/nvcc"), work / "library.so"
        objects = [str(work / f"{number}.o") for number in range(len(units))]
        for (source, flags), output in zip(units, objects, strict=True):
            run(nvcc, "-c", source, "-o", output, "-Xcompiler=-fPIC", "--no-compress", *self._for_card(flags))
        passed = ",".join(["-Bsymbolic", "--as-needed", f"-rpath={home}/lib64:{home}/lib", *linker_flags])
        flags = [*self._for_card(units[0][1]), f"-L{home}/lib", f"-Xlinker={passed}", *self.cuda_libraries()]
        run(nvcc, "-shared", *objects, "-o", str(library), *flags)
        return library

    def cuda_libraries(self) -> list[str]:
        """Those of NVIDIA's that the toolkit has. The linker keeps the ones that are needed."""
        found = {it.stem: it.parent for it in self.toolkit().glob("lib*/stubs/libcuda.so")}
        found |= {it.stem: it.parent for it in self.toolkit().glob("lib*/libcu*.so")}
        present = [name for name in _LIBRARIES if f"lib{name}" in found]
        return [flag for name in present for flag in (f"-L{found[f'lib{name}']}", f"-l{name}")]

    def _for_card(self, flags: list[str]) -> list[str]:
        import torch

        if any("sm_" in it or "compute_" in it for it in flags) or not torch.cuda.is_available():
            return flags
        return [*flags, "-arch=sm_{}{}".format(*torch.cuda.get_device_capability())]

    def building(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def launch(self, function: Any, kernel: int, values: Any) -> None:
        function(kernel, values)

    def is_on_device(self, tensor: torch.Tensor) -> bool:
        return bool(tensor.is_cuda or tensor.is_pinned())

    def address_of(self, tensor: torch.Tensor) -> int:
        return int(tensor.data_ptr())

    def count_call(self) -> None:
        pass

    def reject(self, error: Mistake | BuildError) -> NoReturn:
        raise error

    def refuse(self, message: str) -> NoReturn:
        raise Declined(message)

    def lack(self, what: str) -> NoReturn:
        raise Unsupported(f"warpcheck lacks {what}")
