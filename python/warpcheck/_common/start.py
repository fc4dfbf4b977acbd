"""Starts a child of the harness: `python start.py worker|reference|ray ARGUMENT...`, with its channel open.

With `--serve` for its arguments it is the fork server of such children.
The harness runs this file by its path. The Python may hold another version of warpcheck, which must stay out.
"""

import glob
import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

_HERE = os.path.dirname(os.path.realpath(__file__))
_PACKAGE = os.path.abspath(os.path.join(__file__, "..", ".."))

_compiled: dict[str, CodeType | None] = {}  # By path.


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        return _compiled.get(self.path) or super().get_code(fullname)


class _ThisCopy:
    """Comes before the finder of an editable installation, which a place on the path would not."""

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "warpcheck":
            return None
        spec = PathFinder.find_spec(name, path or [os.path.dirname(_PACKAGE)])
        if spec is not None and spec.origin in _compiled:
            spec.loader = _Loader(name, spec.origin)
        return spec


def _steer_pytorch() -> None:
    # A pool of threads does not survive the worker's fork, and cases are too small to gain from one.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if "--gpu" not in sys.argv:
        os.environ.update(CUDA_VISIBLE_DEVICES="")


def _serve() -> None:
    """Returns in each forked child. Our own modules read a child's setup, so they are only compiled."""
    from warpcheck._common import fork_server, lazy_torch

    lazy_torch.import_pytorch()
    # The last two are most of what PyTorch's meta kernels take to import, in each process that needs those.
    for name in ("torch.utils.cpp_extension", "torch._refs", "torch.fx.experimental.symbolic_shapes"):
        importlib.import_module(name)
    for path in glob.glob(os.path.join(glob.escape(_PACKAGE), "**", "*.py"), recursive=True):
        _compiled[path] = SourceFileLoader("", path).get_code("")
    fork_server.serve()
    _steer_pytorch()


# On the path, this folder's modules would hide others.
if sys.path and os.path.realpath(sys.path[0]) == _HERE:
    del sys.path[0]
# A sitecustomize module may have imported the other version already.
for name in [it for it in sys.modules if it.partition(".")[0] == "warpcheck"]:
    del sys.modules[name]
sys.meta_path.insert(0, _ThisCopy())

_steer_pytorch()
if sys.argv[2:] == ["--serve"]:
    _serve()
importlib.import_module(f"warpcheck._{sys.argv[1]}.main").main()
