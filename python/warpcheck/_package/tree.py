"""Copies a package's tree, so that its setup.py can write there, and links what is unchanged back to it."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

# With no .git, a setup.py acts as in a source archive, and fetches no submodule.
_LEFT_OUT = (".git", "__pycache__")
_LARGEST_COPIED = 16 << 20


def copy(tree: Path, root: Path) -> Path:
    """Gives the copy. Its ancestors below `root` hold links, for sources such as ../csrc/kernel.cu."""
    place = root
    for ancestor, name in zip(reversed(tree.parents), tree.parts[1:], strict=True):
        place.mkdir()
        # nvcc passes the names of folders through a shell.
        inner = re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)
        for sibling in os.listdir(ancestor) if os.access(ancestor, os.R_OK) else ():
            if sibling not in (inner, *_LEFT_OUT):
                (place / sibling).symlink_to(place / inner if sibling == name else ancestor / sibling)
        place /= inner
    _copy_folder(tree, place, root.parent)
    return place


def _copy_folder(source: Path, target: Path, own: Path) -> None:
    target.mkdir()
    for entry in source.iterdir():
        if entry.name in _LEFT_OUT or entry == own:
            continue
        if entry.is_symlink():
            (target / entry.name).symlink_to(os.readlink(entry))
        elif not _is_worth_copying(entry):
            (target / entry.name).symlink_to(entry)
        elif entry.is_dir():
            _copy_folder(entry, target / entry.name, own)
        else:
            shutil.copyfile(entry, target / entry.name)
            (target / entry.name).chmod(entry.stat().st_mode | 0o200)


def _is_worth_copying(path: Path) -> bool:
    """Data and Python environments are not."""
    if not os.access(path, os.R_OK):
        return False
    if path.is_dir():
        return not any((path / sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))
    return path.is_file() and path.stat().st_size <= _LARGEST_COPIED


def is_unchanged(file: Path, original: Path) -> bool:
    return file.is_file() and original.is_file() and filecmp.cmp(file, original, shallow=False)


def link_back(installed: Path, folder_of: Callable[[str], Path]) -> None:
    """Findings then name the user's own files, and a package has all that an editable installation has."""
    for folder in [Path(it) for it, _, _ in os.walk(installed)]:
        home = folder_of(".".join(folder.relative_to(installed).parts))
        for original in home.iterdir() if home.is_dir() else ():
            file = folder / original.name
            if is_unchanged(file, original):
                file.unlink()
            elif folder == installed or file.exists() or original.name in _LEFT_OUT or file.suffix == ".so":
                continue
            file.symlink_to(original)
