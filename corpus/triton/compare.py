"""Gives other tools the planted faults, or times the right kernels. docs/triton.md has the commands.

The test is the usual one: a round size and a ragged one, each held to PyTorch's result by allclose.
"""

import argparse
import os
import runpy
import tempfile
import time
from pathlib import Path

import torch
import triton
from faults import FAULTS, RIGHT

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIZES = (128, 99)


def inputs_of(names: dict, size: int | None = None) -> list[torch.Tensor]:
    variables = names["get_inputs"].__globals__
    if size:
        variables.update({name: size for name, it in variables.items() if type(it) is int})
    torch.manual_seed(0)
    return [it.to(DEVICE) for it in names["get_inputs"]()]


def test(file: Path, compares: bool) -> None:
    names = runpy.run_path(str(file))
    for size in SIZES:
        inputs = inputs_of(names, size)
        expected, found = names["Model"]()(*inputs), names["ModelNew"]()(*inputs)
        assert not compares or torch.allclose(found, expected, rtol=1e-2, atol=1e-2)


def passes(source: str, compares: bool) -> bool:
    """In a process of its own, since a fault may end it."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "kernel.py")
        file.write_text(source)
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            test(file, compares)
            os._exit(0)
        finally:
            os._exit(1)


def show_faults(compares: bool) -> None:
    runs = {file.stem: passes(file.read_text(), compares) for file in RIGHT.glob("*.py")}
    for fault in FAULTS:
        if not runs[fault.kernel]:
            print(fault.name, "fails the right kernel too", flush=True)
        else:
            print(fault.name, "missed" if passes(fault.source(), compares) else "caught", flush=True)


def show_times() -> None:
    for file in sorted(RIGHT.glob("*.py")):
        names = runpy.run_path(str(file))
        model, inputs = names["ModelNew"](), inputs_of(names)
        model(*inputs)
        start = time.process_time()
        model(*inputs)
        print(f"{file.stem} {1000 * (time.process_time() - start):.0f} ms", flush=True)


def run_once(function, quantiles):
    function()
    return [1.0] * len(quantiles)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", action="store_true")
    parser.add_argument("--no-values", action="store_true", help="for a tool that computes none")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if DEVICE == "cpu":  # The autotuner would ask a driver for its timer.
        triton.runtime.autotuner.Autotuner.do_bench = staticmethod(run_once)
    show_times() if options.times else show_faults(not options.no_values)
