"""Builds a package's extensions for this machine's GPU, in a process that is no worker."""

from __future__ import annotations

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .plan import BuildError, Plan, Unit

_TARGET = re.compile(r"(?:-gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code)(=.*)?")


def build(plan: Plan, arch: int) -> None:
    jobs = int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        for extension in plan.extensions:
            objects = [f"{extension.file}.{number}.o" for number in range(len(extension.units))]
            pairs = zip(extension.units, objects, strict=True)
            list(pool.map(_run, [[*_command(unit, arch), "-o", output] for unit, output in pairs]))
            _run([os.environ.get("CXX", "c++"), *objects, *extension.link_flags, "-o", str(extension.file)])


def _command(unit: Unit, arch: int) -> list[str]:
    if Path(unit.compiler).name != "nvcc":
        return [unit.compiler, *unit.flags, "-c", unit.source]
    flags, words = [], iter(unit.flags)
    for flag in words:
        if not (target := _TARGET.fullmatch(flag)):
            flags.append(flag)
        elif not target[1]:
            next(words, None)
    suffix = "a" if any(f"_{arch}a" in flag for flag in unit.flags) else ""
    return [unit.compiler, *flags, f"-arch=sm_{arch}{suffix}", "-c", unit.source]


def _run(command: list[str]) -> None:
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if run.returncode != 0:
        raise BuildError(f"does not build:\n{run.stdout}")
