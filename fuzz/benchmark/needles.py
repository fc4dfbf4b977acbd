"""Measures how soon `warpcheck fuzz` finds a kernel that is wrong at one shape. See docs/fuzzing.md.

Each seed also draws the shape. Time is the CPU time of all processes, so that a busy machine gives the same
figures. It includes the build, but for a PyTorch file, which is built once.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).with_name("needles.cu")
SOLUTIONS = Path(__file__).with_name("needles_pytorch.py")
LONGEST = 9999
WIDEST = 299


@dataclass
class Needle:
    op: str
    flags: tuple[str, ...] = ()
    file: Path = KERNELS
    in_python: bool = False

    def limits(self) -> tuple[int, int]:
        return (WIDEST, WIDEST) if self.op == "triplet_loss" else (LONGEST, 1)


NEEDLES = {
    "length": Needle("scalar_mul"),
    "host": Needle("scalar_mul", ("-DON_HOST",)),
    "side": Needle("triu_matmul"),
    "pair": Needle("triplet_loss"),
    "hidden-length": Needle("scalar_mul", ("-DHIDDEN",)),
    "hidden-pair": Needle("triplet_loss", ("-DHIDDEN",)),
    "mixed-pair": Needle("triplet_loss", ("-DMIXED",)),
    "pytorch-length": Needle("scalar_mul", file=SOLUTIONS),
    "pytorch-pair": Needle("triplet_loss", file=SOLUTIONS),
    "python-length": Needle("scalar_mul", file=SOLUTIONS, in_python=True),
    "python-pair": Needle("triplet_loss", file=SOLUTIONS, in_python=True),
}


@dataclass
class Trial:
    found: bool
    seconds: float
    cases: int
    tried: float  # The share of all such shapes that was run.


def cpu_seconds(process: int) -> float:
    """Of a process and all that descend from it."""
    seconds = 0.0
    with contextlib.suppress(OSError):
        folder = Path(f"/proc/{process}")
        fields = (folder / "stat").read_text().rpartition(")")[2].split()
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        for children in folder.glob("task/*/children"):
            seconds += sum(cpu_seconds(int(child)) for child in children.read_text().split())
    return seconds


def run_trial(options: argparse.Namespace, needle: Needle, seed: int, folder: Path) -> Trial:
    chance = random.Random(seed)
    most_first, most_second = needle.limits()
    secret = {"FIRST": chance.randint(1, most_first), "SECOND": chance.randint(1, most_second)}
    command = [options.warpcheck, "fuzz", needle.file, "--op", needle.op, "--seed", seed, "-j", 2, "--first"]
    command += ["--time", 10**6, "--corpus", folder, "--out", folder / "out", "--json", folder / "report"]
    command += ["--unguided"] * options.unguided
    log = folder / "log"
    log.touch()
    environment = {**os.environ, "NEEDLES_LOG": str(log), "NEEDLES_OP": needle.op}
    environment |= {f"NEEDLES_{name}": str(size) for name, size in secret.items()}
    if needle.in_python:
        environment["NEEDLES_IN_PYTHON"] = "1"
    if needle.file == KERNELS:
        command += ["--", *needle.flags, *(f"-D{name}={size}" for name, size in secret.items())]
        environment["WARPCHECK_CACHE_DIR"] = str(folder / "cache")
    process = subprocess.Popen(
        [str(word) for word in command], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    seconds = 0.0
    while process.poll() is None and seconds < options.seconds:
        seconds = max(seconds, cpu_seconds(process.pid))
        time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    process.wait()
    report = json.loads((folder / "report").read_text())["files"][0]
    if report["verdict"] not in ("pass", "fault"):
        raise SystemExit(report["message"])
    shapes = {tuple(map(int, line.split())) for line in log.read_text().splitlines()}
    tried = sum(1 <= first <= most_first and 1 <= second <= most_second for first, second in shapes)
    inputs = [finding["input"] for finding in report["findings"]]
    print(
        f"  seed {seed} {tuple(secret.values())}: {seconds:.1f} s, {report['cases']} cases, found {inputs}",
        flush=True,
    )
    return Trial(bool(inputs), seconds, report["cases"], tried / (most_first * most_second))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("needle", choices=NEEDLES, nargs="+")
    parser.add_argument("--warpcheck", default="build/bin/warpcheck")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time (120: a minute of two cores)")
    parser.add_argument("--unguided", action="store_true")
    options = parser.parse_args()
    for name in options.needle:
        trials = []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                trials.append(run_trial(options, NEEDLES[name], seed, Path(folder)))
        times = [trial.seconds for trial in trials if trial.found]
        line = f"{name}: found in {len(times)} of {len(trials)}"
        if times:
            line += f", after {statistics.median(times):.1f} s at the median and {max(times):.1f} s at most"
        if missed := [trial.tried for trial in trials if not trial.found and trial.tried]:
            line += f"; the others ran {statistics.mean(missed):.1%} of such shapes"
        print(line, flush=True)


if __name__ == "__main__":
    main()
