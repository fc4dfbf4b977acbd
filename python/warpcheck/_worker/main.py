"""Imports PyTorch and the bridge, and then serves calls on the executor or on a GPU, or runs a script."""

import contextlib
import importlib
import os
import sys

from warpcheck._common import dependencies, lazy_torch

_ON_GPU = "--gpu" in sys.argv
_IS_SCRIPT = "--script" in sys.argv  # The folder of its orders follows.
_BRIDGE_FIRST = "--bridge-first"


def _import_pytorch() -> str | None:
    """Returns what is wrong, if anything is."""
    try:
        lazy_torch.import_whole() if _ON_GPU or _IS_SCRIPT else lazy_torch.import_pytorch()
    except (ImportError, OSError) as error:
        return lazy_torch.explain_absence("checking a .py file", error)
    import torch

    if torch.__version__ < "2.3":
        return f"checking a .py file needs PyTorch 2.3 or later, not {torch.__version__}"
    return None


def _serve_on_gpu() -> None:
    import torch

    # Importing torch.utils.cpp_extension asks this, and the real answer starts CUDA before the session forks.
    is_available, torch.cuda.is_available = torch.cuda.is_available, lambda: True
    from .subject import gpu

    torch.cuda.is_available = is_available
    gpu.serve()


def main() -> None:
    # Whichever of PyTorch and the bridge is loaded first brings the C++ library for both. That of a conda
    # environment may be newer or older than the system's, and only the newer one serves.
    if _BRIDGE_FIRST in sys.argv:
        importlib.import_module(".harness.bridge", __package__)
    problem = _import_pytorch()
    try:
        from .harness.bridge import command
    except OSError:
        os.execv(sys.executable, [sys.executable, *sys.argv, _BRIDGE_FIRST])
    arguments = command(b"open_script", sys.argv[sys.argv.index("--script") + 1]) if _IS_SCRIPT else []
    from .harness import session

    if problem is not None:
        with contextlib.suppress(session.Unjudged):
            session.fail(session.LoadError(problem))
        sys.exit(1)
    if _IS_SCRIPT:
        from .program import script

        script.run(arguments)

    dependencies.watch()
    if _ON_GPU:
        _serve_on_gpu()
    from .subject import calls

    calls.serve()
