"""Takes Triton over as it is imported. It is optional, and slow to import, so nothing here imports it."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import types
from collections.abc import Sequence

from ..harness import errors, lines, session
from ..harness.errors import Blame, Diagnosis
from ..harness.session import Line
from . import torch_compile

_OLDEST = (3, 6)


# For each module that we take over, the one of ours that does it.
_adapters: dict[str, str] = {}


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        # The interpreter launches nothing, and Triton's own library asks for it as it is imported.
        os.environ.pop("TRITON_INTERPRET", None)
        with session.busy():
            errors.in_pytorch(super().exec_module, (module,), {})
            if self.name == "triton" and tuple(map(int, module.__version__.split(".")[:2])) < _OLDEST:
                raise ImportError(f"it has only Triton {module.__version__}", name="triton")
            importlib.import_module(_adapters[self.name], __package__).install()


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, _target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _adapters:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
        if spec is not None and spec.origin is not None and not lines.is_users(spec.origin):
            spec.loader = _Loader(name, spec.origin)
        return spec


def _diagnose_absence(error: BaseException, line: Line) -> Diagnosis | None:
    if not isinstance(error, ImportError) or error.name != "triton" or sys.modules.get("triton"):
        return None
    message = (
        f"Triton {'.'.join(map(str, _OLDEST))} or later in {sys.executable} ({error}); "
        "run `pip install 'warpcheck[triton]'`, or set WARPCHECK_PYTHON to a Python that has it"
    )
    return Diagnosis(Blame.OURS, message, line)


def install(*, on_gpu: bool = False) -> None:
    _adapters["triton"] = ".gpu" if on_gpu else ".driver"
    sys.meta_path.insert(0, _Finder())
    errors.diagnosers.append(_diagnose_absence)
    if not on_gpu and importlib.util.find_spec("triton") is not None:
        _adapters["torch._inductor.runtime.triton_heuristics"] = ".inductor_runtime"
        torch_compile.install()
