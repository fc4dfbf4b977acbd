"""The plugin's entry point. Every pytest run beside an installed warpcheck imports it, so it stays light."""

from __future__ import annotations

import argparse
import math
import re

import pytest


def _seconds(text: str) -> float:
    seconds = float(text) if re.fullmatch(r"\d+\.?\d*|\.\d+|inf", text) else math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds above 0")
    return seconds


def _architecture(text: str) -> int:
    found = re.fullmatch(r"(?:sm_|compute_)?([3-9]\d|[1-9]\d\d)", text)
    if found is None:
        raise argparse.ArgumentTypeError(f"{text!r} is no compute capability, such as 80")
    return int(found[1])


def _seed(text: str) -> int:
    if not re.fullmatch(r"\d{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number of up to 18 digits")
    return int(text)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("warpcheck", "checking GPU kernels on the CPU").addoption
    add("--warpcheck", action="store_true", help="Run CUDA code on warpcheck's executor, under its checks")
    add(
        "--warpcheck-budget",
        metavar="SECONDS",
        type=_seconds,
        default=20.0,
        help="Skip a test whose work on the device is estimated to take longer (default: 20)",
    )
    add("--warpcheck-arch", metavar="N", type=_architecture, help="The card's compute capability, as in 80")
    add(
        "--warpcheck-seed",
        metavar="N",
        type=_seed,
        default=0,
        help="Chooses the order of blocks and warps (default: 0, ascending)",
    )
    add(
        "--warpcheck-build",
        metavar="DIR",
        action="append",
        default=[],
        help="First build the extensions of the setup.py in this folder; may be repeated",
    )
    add("--warpcheck-strict", action="store_true", help="Turn warpcheck's warnings into faults")
    add("--warpcheck-json", metavar="FILE", help="Write the findings as a JSON report")
    add("--warpcheck-baseline", metavar="FILE", help="An earlier such report, whose findings fail no test")


def _start(config: pytest.Config, options: argparse.Namespace) -> None:
    if options.warpcheck and not config.pluginmanager.has_plugin("warpcheck-device"):
        from . import start

        start.start(config, options)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask for the card."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.import_plugin("warpcheck._pytest.specs")
    # The hook above has passed if a conftest.py names this plugin.
    _start(config, config.option)
