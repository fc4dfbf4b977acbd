"""The function itself, which does what suits the process that it runs in."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

_DEFAULT_ARCH = 90

# A worker puts its own here.
builder: Callable[[Path], None] | None = None

_built: set[Path] = set()
_folders: list[tempfile.TemporaryDirectory[str]] = []  # Each goes when the process ends.


def build(path: str | os.PathLike[str]) -> None:
    """Builds the extensions of the setup.py in a folder, so that importing its package works.

    A relative path starts at the calling file's folder. The folder is left as it is.
    """
    caller = sys._getframe(1).f_globals.get("__file__", "")
    tree = Path(caller).parent.joinpath(path).resolve()
    if tree not in _built:
        (builder or _outside_a_worker)(tree)
        _built.add(tree)


def _outside_a_worker(tree: Path) -> None:
    import torch

    from . import importing, native, setup_script, unbuilt

    has_gpu = torch.cuda.is_available()
    major, minor = torch.cuda.get_device_capability() if has_gpu else divmod(_DEFAULT_ARCH, 10)
    _folders.append(tempfile.TemporaryDirectory(prefix="warpcheck-"))
    plan = setup_script.plan_of(tree, Path(_folders[-1].name, "package").resolve(), 10 * major + minor)
    importing.install(plan, {} if has_gpu else unbuilt.loaders(plan))
    if has_gpu:
        native.build(plan, 10 * major + minor)
