"""The plugin's entry point. Every pytest run beside an installed warpcheck imports it, so it stays light."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("warpcheck", "checking GPU kernels on the CPU")
