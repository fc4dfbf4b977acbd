"""Starts the worker. The harness runs this file by its path, with the channel on descriptor 3."""

import os
import sys

# The package takes this folder's place on the path, where its modules would hide others.
if sys.path and os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
    del sys.path[0]
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

# The session forks, so no library may start threads. A CUDA build must leave the real GPU alone.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")


def main() -> None:
    import gc

    from warpcheck_worker import session

    # Importing PyTorch makes a million objects, none of them garbage.
    gc.disable()
    try:
        import torch
    except (ImportError, OSError) as error:
        session.fail(
            session.LoadError(
                f"checking a .py file needs PyTorch, which {sys.executable} cannot import ({error}); "
                "run `pip install torch`, or set WARPCHECK_PYTHON to a Python that has it"
            )
        )
    if torch.__version__ < "2.3":
        session.fail(
            session.LoadError(f"checking a .py file needs PyTorch 2.3 or later, not {torch.__version__}")
        )
    gc.freeze()
    gc.enable()

    from warpcheck_worker import calls

    calls.serve()


main()
