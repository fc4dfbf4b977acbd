"""Starts a child of the harness: `python start.py worker|reference|ray ARGUMENT...`, with its channel open.

The harness runs this file by its path. The Python may hold another version of warpcheck, which must stay out.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

_HERE = os.path.dirname(os.path.realpath(__file__))


class _ThisCopy:
    """Comes before the finder of an editable installation, which a place on the path would not."""

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "warpcheck":
            return None
        return PathFinder.find_spec(name, path or [os.path.abspath(os.path.join(__file__, "..", "..", ".."))])


# On the path, this folder's modules would hide others.
if sys.path and os.path.realpath(sys.path[0]) == _HERE:
    del sys.path[0]
# A sitecustomize module may have imported the other version already.
for name in [it for it in sys.modules if it.partition(".")[0] == "warpcheck"]:
    del sys.modules[name]
sys.meta_path.insert(0, _ThisCopy())

# A pool of threads does not survive the worker's fork, and cases are too small to gain from one.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
if "--gpu" not in sys.argv:
    os.environ.update(CUDA_VISIBLE_DEVICES="")

importlib.import_module(f"warpcheck._{sys.argv[1]}.main").main()
