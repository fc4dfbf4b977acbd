"""Loads the worker's emulation of a GPU into pytest's own process."""

from __future__ import annotations

import argparse
import importlib
import os
import shutil

import pytest

import warpcheck
from warpcheck import _program


def start(config: pytest.Config, options: argparse.Namespace) -> None:
    # A wheel holds the worker in its program's folder.
    warpcheck.__path__.insert(0, str(_program.PROGRAM.parent.parent / "lib/warpcheck/python/warpcheck"))
    os.environ.update(_program.environment(), CUDA_VISIBLE_DEVICES="")
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        raise pytest.UsageError(f"--warpcheck needs PyTorch ({error}): run `pip install torch`") from error
    try:
        from warpcheck._worker.harness.bridge import command
    except (ImportError, OSError) as error:
        advice = "; this Python's C++ library is too old, so name the system's in LD_PRELOAD"
        hint = advice if "GLIBCXX" in str(error) else ""
        raise pytest.UsageError(f"--warpcheck cannot load its executor: {error}{hint}") from error
    command(
        b"open_suite", str(config.rootpath / "conftest.py"), options.warpcheck_arch, options.warpcheck_seed
    )

    from warpcheck._worker.harness import session

    config.add_cleanup(lambda: shutil.rmtree(session.SCRATCH, ignore_errors=True))
    from warpcheck._worker.program import parts

    from .device import Device
    from .isolation import Isolation
    from .summary import Summary

    parts.install()
    device = Device(config, options)
    config.pluginmanager.register(device, "warpcheck-device")
    config.pluginmanager.register(Isolation(config, device.explain_crash), "warpcheck-isolation")
    config.pluginmanager.register(Summary(config, options), "warpcheck-summary")
    for folder in options.warpcheck_build:
        try:
            warpcheck.build(config.invocation_params.dir / folder)
        except (session.LoadError, session.Unjudged) as error:
            line = getattr(error, "line", session.NOWHERE)
            place = f"{line.file}:{line.number}" if line.number else folder
            raise pytest.UsageError(f"--warpcheck-build: {place}: {error}") from error
