"""Takes the place of the compiler behind load_inline and load.

Those functions stay the installed PyTorch's own, and so does the one that chooses the flags. They check the
arguments, write the sources and generate the binding as that version does.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from torch.utils import cpp_extension

from warpcheck._package import api

from ..harness import errors, lines, session
from ..harness.bridge import PATH as BRIDGE
from ..harness.bridge import command
from ..harness.errors import in_pytorch
from ..harness.session import LoadError
from ..headers import cpp_text, prelude, real_headers, real_macros, stand_ins
from ..tensors import buffers
from . import extensions, packages, real_builds, source_map
from .real_builds import Unit

_SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".h")
_COMPILE_SIGNATURE = inspect.signature(cpp_extension._jit_compile)
_listed_arch_flags = cpp_extension._get_cuda_arch_flags

_modules: dict[str, Any] = {}
# A failed build that the user's code may have caught.
failure: LoadError | None = None


class _Source(NamedTuple):
    path: Path
    text: str

    @property
    def suffix(self) -> str:
        return ".cu" if self.path.suffix in (".cu", ".cuh") else ".cpp"


_CUBLAS = _Source(Path("cublas.cpp"), "#include <warpcheck/cuda/cublas.h>\n")


def install(gpu_link_flags: list[str] | None = None) -> None:
    real_builds.gpu_link_flags = gpu_link_flags
    api.builder = _as_build(packages.build)
    vars(cpp_extension).update(
        load=_as_build(cpp_extension.load),
        load_inline=_as_build(cpp_extension.load_inline),
        CUDA_HOME=real_headers.CUDA_HOME,
        _jit_compile=_jit_compile,
        _get_build_directory=_build_directory,
        _get_cuda_arch_flags=_arch_flags,
        _check_and_build_extension_h_precompiler_headers=lambda *_flags: None,
        remove_extension_h_precompiler_headers=lambda: None,
    )


def _arch_flags(*flags: Any) -> list[str]:
    """With no list, PyTorch would ask the GPU."""
    is_listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "") not in ("", "native")
    return _listed_arch_flags(*flags) if is_listed else []


def _build_directory(_name: str, verbose: bool = False) -> str:
    folder = Path(session.SCRATCH, "inline")
    folder.mkdir(exist_ok=True)
    return str(folder)


def _as_build(function: Callable[..., Any]) -> Callable[..., Any]:
    """Whatever stops a build makes the file unusable, even if the build stands in ModelNew."""

    @functools.wraps(function)
    def build(*args: Any, **kwargs: Any) -> Any:
        global failure
        failure = None
        session.require_build_tools()
        try:
            return in_pytorch(function, args, kwargs)
        except LoadError as error:
            error.line = error.line if error.line.number else lines.current()
            failure = error
        except Exception as error:
            blame, message, _ = errors.diagnose(error)
            ours = blame is errors.Blame.OURS
            failure = LoadError(
                f"warpcheck lacks {message}" if ours else f"does not build: {message}",
                lines.current(),
                our_limit=ours,
            )
        if failure.our_limit:
            session.fail(failure)
        raise failure

    return build


def _jit_compile(*args: Any, **kwargs: Any) -> Any:
    request = _COMPILE_SIGNATURE.bind(*args, **kwargs).arguments
    if request.get("is_standalone"):
        raise LoadError("warpcheck lacks is_standalone=True", our_limit=True)
    with session.busy(), buffers.plain():
        return _load(request)


def _load(request: dict[str, Any]) -> Any:
    sources = [_read(os.fspath(path)) for path in request["sources"]]
    flags = [value for name, value in request.items() if name.startswith("extra_")]
    flags += [
        os.environ.get(it) for it in ("TORCH_CUDA_ARCH_LIST", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
    ]
    key = hashlib.sha256(ascii((request["name"], sources, flags)).encode()).hexdigest()[:16]
    if key not in _modules:
        # The link outlives this process, so a build in ModelNew is not repeated after each reset.
        thin, real = (Path(session.SCRATCH, f"{kind}-extension-{key}.so") for kind in ("thin", "real"))
        if not (thin.exists() or real.exists()):
            build = _Build(request, sources)
            if real_builds.gpu_link_flags is None and (library := build.with_thin_headers()):
                thin.symlink_to(library)
            else:
                real.symlink_to(build.with_real_headers())
        load, link = (extensions.load, thin) if thin.exists() else (real_builds.load, real)
        _modules[key] = load(request["name"], link, as_module=request["is_python_module"])
    return _modules[key]


def _read(name: str) -> _Source:
    path = Path(name).absolute()
    if not os.path.exists(path):
        path = Path(session.FILE).parent / name
    try:
        return _Source(path, path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
    except OSError as error:
        raise LoadError(f"cannot read the source {name[:200]!r}: {error.strerror}") from error


class _Build:
    """One extension's."""

    def __init__(self, request: dict[str, Any], sources: list[_Source]) -> None:
        self._request = request
        self._sources = sources
        self._numbered = [_numbered(source) for source in sources]
        self._text = "\n".join(source.text for source in sources)
        self._flags = _flags(request, [])
        self._link_flags = _split(request["extra_ldflags"])
        folders = [source.path.parent for source in sources] + _include_folders(request)
        self._local = cpp_text.user_headers([self._text], folders, angled=False)
        # Each source with all of the user's headers that it reaches.
        self._wholes = [
            cpp_text.bare("\n".join([it.text, *cpp_text.user_headers([it.text], folders, angled=True)]))
            for it in sources
        ]

    def with_real_headers(self) -> str:
        flags = _flags(self._request, real_headers.folders())
        parts = enumerate(zip(self._sources, self._numbered, strict=True))
        units = [_unit(number, source, text, flags) for number, (source, text) in parts]
        return real_builds.build([real_builds.Job(units, self._link_flags)])[0]

    def with_thin_headers(self) -> str | None:
        """Gives the library, or None where only the real headers can tell. Raises LoadError."""
        if real_headers.find("c10/macros/Macros.h") is None:
            raise LoadError("PyTorch's C++ headers are not installed, and no extension builds without them")
        if real_headers.are_needed("\n".join(self._wholes)):
            return None
        for lean in (True, False):
            choice = stand_ins.choose("\n".join(self._wholes), hopeful=lean)
            libraries = [BRIDGE, *real_builds.foreign_libraries(self._link_flags)]
            reply = command(b"build", self._thin_units(choice, lean=lean), libraries)
            if len(reply) == 2:
                library: str
                library, session.arch = reply
                return None if self._may_break_real_headers() else library
            error = real_headers.explained(real_headers.error_in(reply))
            if real_headers.could_define(error):
                break
            if error.our_limit or not (
                stand_ins.is_experiment(choice) or real_headers.could_matter(error, self._text)
            ):
                raise error
        return None

    def _thin_units(self, choice: stand_ins.Choice, *, lean: bool) -> list[Unit]:
        head = prelude.for_sources([self._text, *self._local], choice.real, lean=lean)
        after = [real_headers.THIN, *real_headers.pytorch_folders()]
        units = []
        for number, (source, whole) in enumerate(zip(self._sources, self._wholes, strict=True)):
            macros = cpp_text.tested_macros(whole)
            if not lean:
                macros |= {word for word in cpp_text.words(whole) if word.isupper()}
            folder = stand_ins.write(
                choice, whole, real_macros.in_doubt(macros), source.suffix, self._flags[source.suffix]
            )
            units.append(
                _unit(number, source, head + self._numbered[number], _flags(self._request, [folder, *after]))
            )
        if "WARPCHECK_CUBLAS" in head:
            units.append(_unit(len(units), _CUBLAS, head + _CUBLAS.text, _flags(self._request, after)))
        return units

    def _may_break_real_headers(self) -> bool:
        return any(
            stand_ins.may_break_real_headers(whole, source.suffix, self._flags[source.suffix])
            for source, whole in zip(self._sources, self._wholes, strict=True)
        )


def _include_folders(request: dict[str, Any]) -> list[Path]:
    """Those of the user's choice."""
    variables = [os.environ.get(f"NVCC_{it}_FLAGS", "") for it in ("PREPEND", "APPEND")]
    flags = " ".join([*(request["extra_cflags"] or ()), *(request["extra_cuda_cflags"] or ()), *variables])
    named = re.findall(r"(?:^|\s)(?:-I|-isystem|--include-path)[ =]?(\S+)", flags)
    listed = ":".join(os.environ.get(it, "") for it in ("CPATH", "CPLUS_INCLUDE_PATH")).split(":")
    return [Path(it) for it in (*(request["extra_include_paths"] or ()), *named, *listed) if it]


def _numbered(source: _Source) -> str:
    """The source, with the line numbers of the file in which the user wrote it."""
    as_it_stands = f'#line 1 "{command(b"spellable_path", str(source.path))}"\n{source.text}\n'
    if str(source.path) == session.FILE:
        return as_it_stands
    caller = lines.current()
    text_lines = source.text.split("\n")
    is_inline = source.path.name in ("main.cpp", "cuda.cu") and not lines.is_users(str(source.path))
    home = caller.file or session.FILE
    numbers = source_map.Haystack(home).locate(text_lines)
    if source_map.found_share(text_lines, numbers) < 0.8:
        if not is_inline:
            return as_it_stands
        for file in _neighbours(source.text):
            others = source_map.Haystack(file).locate(text_lines)
            if source_map.found_share(text_lines, others) > source_map.found_share(text_lines, numbers) + 0.2:
                home, numbers = file, others
    fallback = caller.number if home == caller.file else 1
    return source_map.with_directives(text_lines, numbers, command(b"spellable_path", home), fallback)


def _neighbours(text: str) -> list[str]:
    """The user's other files from which a string may have come: imported modules, and sources read whole."""
    modules = (
        vars(module).get("__file__") for module in list(sys.modules.values()) if inspect.ismodule(module)
    )
    files = [file for file in modules if isinstance(file, str) and lines.is_users(file)]
    for path in sorted(Path(session.FILE).parent.iterdir()):
        if path.suffix in _SOURCE_SUFFIXES and (held := "\n".join(lines.of_file(str(path))).strip()):
            files += [str(path)] if held in text else []
    return files


def _unit(number: int, source: _Source, text: str, flags: dict[str, list[str]]) -> Unit:
    path = Path(session.SCRATCH, "sources", f"{number}{source.suffix}")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape")
    beside = [f"-I{_plain_name(source.path.parent)}"] if re.search(r'#\s*include\s*"', text) else []
    return str(path), flags[source.suffix] + beside


def _plain_name(folder: Path) -> Path:
    """nvcc passes its flags through a shell."""
    if re.fullmatch(r"[\w/.+-]+", str(folder), re.ASCII):
        return folder
    link = Path(tempfile.mkdtemp(dir=session.SCRATCH), "folder")
    link.symlink_to(folder)
    return link


def _flags(request: dict[str, Any], headers: list[str]) -> dict[str, list[str]]:
    """The flags that PyTorch would write into its build file, by a source's suffix."""
    written: dict[str, Any] = {}
    replaced = {
        "include_paths": lambda *_args, **_kwargs: [*headers, *real_headers.cuda_folders()],
        "_write_ninja_file": written.update,
    }
    originals = {name: getattr(cpp_extension, name) for name in replaced}
    write: Callable[..., None] = cpp_extension._write_ninja_file_to_build_library
    arguments = {name: request.get(name) or [] for name in inspect.signature(write).parameters}
    vars(cpp_extension).update(replaced)
    try:
        in_pytorch(write, (), {**arguments, "with_cuda": True})
    finally:
        vars(cpp_extension).update(originals)
    # Optimising the host's code would only lengthen the build.
    host_flags = [flag for flag in _split(written["cflags"]) if not re.fullmatch(r"-O[123s]", flag)]
    return {".cpp": host_flags, ".cu": _split(written["cuda_cflags"])}


def _split(flags: list[str] | None) -> list[str]:
    """PyTorch joins the flags into a line for the shell."""
    return shlex.split(" ".join(flags or ()))
