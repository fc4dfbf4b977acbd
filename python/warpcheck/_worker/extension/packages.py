"""`warpcheck.build` in a worker: compiles what a package's setup.py asks for, with PyTorch's own headers."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from warpcheck._package import importing, setup_script, tree
from warpcheck._package.plan import BuildError, Extension, Plan

from ..harness import lines, session
from ..harness.bridge import command
from ..harness.session import Line, LoadError
from ..headers import real_headers
from ..tensors import buffers
from . import real_builds

_SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".cc", ".cxx", ".c", ".h", ".hh", ".hpp", ".inl", ".inc", ".ipp")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def build(folder: Path) -> None:
    """Raises LoadError."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    with session.busy(), buffers.plain():
        try:
            plan = setup_script.plan_of(folder, Path(session.SCRATCH, f"package-{name}"), session.arch)
            importing.install(plan, {})
        except BuildError as error:
            raise LoadError(str(error), Line(*error.line), our_limit=error.our_limit) from None
        lines.count_as_users(str(plan.installed))
        real_builds.prepare_to_load()
        # The links outlive this process, so the next one builds nothing.
        if not all(it.file.is_symlink() for it in plan.extensions):
            _number_as_in_the_tree(plan)
            libraries = real_builds.build([_job(it) for it in plan.extensions])
            for extension, library in zip(plan.extensions, libraries, strict=True):
                extension.file.unlink()
                extension.file.symlink_to(library)


def _number_as_in_the_tree(plan: Plan) -> None:
    """Errors and findings then name the user's files, and not their copies."""
    root = command(b"spellable_path", str(plan.tree))
    for folder, _, names in os.walk(plan.copy):
        for file in (Path(folder, name) for name in names if name.endswith(_SOURCE_SUFFIXES)):
            relative = file.relative_to(plan.copy)
            if not file.is_symlink() and tree.is_unchanged(file, plan.tree / relative):
                directive = f'#line 1 "{command(b"spellable_path", f"{root}/{relative}")}"\n'
                file.write_bytes(directive.encode() + file.read_bytes().removeprefix(_BYTE_ORDER_MARK))


def _job(extension: Extension) -> real_builds.Job:
    headers = [f"-I{it}" for it in (*real_headers.folders(), *real_headers.cuda_folders())]
    units = [(it.source, [*it.flags, *headers]) for it in extension.units]
    # The rest are for Python's own linker, or strip the lines that findings need.
    kept = ("-l", "-L", "-Wl,-rpath", "-fopenmp")
    return real_builds.Job(
        units, [it for it in extension.link_flags if it.startswith(kept) or os.path.isfile(it)]
    )
