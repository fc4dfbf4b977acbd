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

from . import buffers, errors, extensions, lines, prelude, real_headers, session, source_map
from .bridge import PATH as BRIDGE
from .bridge import command
from .errors import in_pytorch
from .session import Line, LoadError

_THIN_HEADERS = os.path.join(session.LIB_DIR, "include")
_CUDA_HOME: str | None = command(b"cuda_home")
_SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".h")
_OWN_LIBRARIES = re.compile(r"-l(torch|c10)\w*")
_COMPILE_SIGNATURE = inspect.signature(cpp_extension._jit_compile)

_modules: dict[str, Any] = {}
_gpu_link_flags: list[str] | None = None  # None on the executor.
# A failed build that the user's code may have caught.
failure: LoadError | None = None


class _Source(NamedTuple):
    path: Path
    text: str


_CUBLAS = _Source(Path("cublas.cpp"), "#include <warpcheck/cublas.h>\n")


def install(gpu_link_flags: list[str] | None = None) -> None:
    global _gpu_link_flags
    _gpu_link_flags = gpu_link_flags
    vars(cpp_extension).update(
        load=_as_build(cpp_extension.load),
        load_inline=_as_build(cpp_extension.load_inline),
        CUDA_HOME=_CUDA_HOME,
        _jit_compile=_jit_compile,
        _get_build_directory=_build_directory,
        _get_cuda_arch_flags=lambda *_flags: [],
        _check_and_build_extension_h_precompiler_headers=lambda *_flags: None,
        remove_extension_h_precompiler_headers=lambda: None,
    )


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
    key = hashlib.sha256(ascii((request["name"], sources, flags)).encode()).hexdigest()[:16]
    if key not in _modules:
        # The link outlives this process, so a build in ModelNew is not repeated after each reset.
        link = Path(session.SCRATCH, f"extension-{key}.so")
        if not link.exists():
            link.symlink_to(_build(request, sources))
        load = extensions.load if _gpu_link_flags is None else real_headers.load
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


def _build(request: dict[str, Any], sources: list[_Source]) -> str:
    texts = [source.text for source in sources]
    folders = [*(source.path.parent for source in sources), *map(Path, request["extra_include_paths"] or ())]
    everything = texts + _local_headers(texts, folders)
    numbered = [_numbered(source) for source in sources]
    ldflags = [flag for flag in _split(request["extra_ldflags"]) if not _OWN_LIBRARIES.fullmatch(flag)]

    if _gpu_link_flags is None:
        headers = [_THIN_HEADERS, *_empty_stand_ins(everything)]
        for head in dict.fromkeys(prelude.for_sources(everything, lean=lean) for lean in (True, False)):
            parts = sources + [_CUBLAS] * ("WARPCHECK_CUBLAS" in head)
            units = _units(request, parts, [head + it for it in (*numbered, _CUBLAS.text)], headers)
            reply = command(b"build", units, [BRIDGE, *ldflags])
            if len(reply) == 2 or not real_headers.could_matter(
                real_headers.explained(_error(reply)), "\n".join(texts)
            ):
                break
    else:
        units = _units(request, sources, numbered, real_headers.folders())
        reply = command(b"build", units, [*_gpu_link_flags, *real_headers.link_flags(), *ldflags])
    if len(reply) == 2:
        if os.environ.get("WARPCHECK_REAL_HEADERS") == "1":
            _check_with_real_headers(request, sources, numbered)
        path: str
        path, session.arch = reply
        return path

    error = real_headers.explained(_error(reply))
    has_thin_headers = _gpu_link_flags is None
    if error.our_limit or not has_thin_headers or not real_headers.could_matter(error, "\n".join(texts)):
        raise error
    if not real_headers.folders():
        reason = "PyTorch's and Python's headers are not installed to tell whether it builds with them"
        raise LoadError(f"the file {error}, with warpcheck's headers; {reason}", error.line, our_limit=True)
    # The sources that hold the line are enough, and the others would double the time.
    wanted = lines.text_of(error.line).strip()
    suspects = [k for k, text in enumerate(texts) if wanted in text] or range(len(texts))
    _check_with_real_headers(request, [sources[k] for k in suspects], [numbered[k] for k in suspects])
    detail = str(error).partition(": ")[2]
    message = f"warpcheck's stand-ins for PyTorch's headers lack something that this file uses: {detail}"
    raise LoadError(message, error.line, our_limit=True)


def _empty_stand_ins(texts: list[str]) -> list[str]:
    """A folder for those of PyTorch's headers that we lack, if any. They are often included and not used."""
    names = re.findall(r'#\s*include\s*[<"]((?:ATen|c10|torch)(?:/\w+)+\.\w+)[>"]', "\n".join(texts))
    lacking = [it for it in names if not Path(_THIN_HEADERS, it).exists() and real_headers.find(it)]
    folder = Path(session.SCRATCH, "stand-ins")
    for name in lacking:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [str(folder)] if lacking else []


def _check_with_real_headers(request: dict[str, Any], sources: list[_Source], texts: list[str]) -> None:
    if not real_headers.folders():
        raise LoadError("WARPCHECK_REAL_HEADERS is set, and PyTorch's or Python's headers are not installed")
    if verdict := command(b"check_syntax", _units(request, sources, texts, real_headers.folders())):
        raise _error(verdict)


def _error(reply: list[Any]) -> LoadError:
    our_limit, message, file, number = reply
    return LoadError(message, Line(file, number), our_limit=our_limit)


def _local_headers(texts: list[str], folders: list[Path]) -> list[str]:
    found: dict[Path, str] = {}
    pending = list(texts)
    while pending:
        for name in re.findall(r'#\s*include\s*"([^"]+)"', pending.pop()):
            for path in ((folder / name).resolve() for folder in folders):
                if path.is_file() and path not in found:
                    found[path] = path.read_text(errors="replace")
                    pending.append(found[path])
    return list(found.values())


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


def _units(
    request: dict[str, Any], sources: list[_Source], texts: list[str], headers: list[str]
) -> list[tuple[str, list[str]]]:
    host_flags, cuda_flags = _flags(request, headers)
    folder = Path(session.SCRATCH, "sources")
    folder.mkdir(exist_ok=True)
    units = []
    for number, (source, text) in enumerate(zip(sources, texts, strict=False)):
        is_cuda = source.path.suffix in (".cu", ".cuh")
        path = folder / f"{number}{'.cu' if is_cuda else '.cpp'}"
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
        beside = [f"-I{_plain_name(source.path.parent)}"] if re.search(r'#\s*include\s*"', text) else []
        units.append((str(path), (cuda_flags if is_cuda else host_flags) + beside))
    return units


def _plain_name(folder: Path) -> Path:
    """nvcc passes its flags through a shell."""
    if re.fullmatch(r"[\w/.+-]+", str(folder), re.ASCII):
        return folder
    link = Path(tempfile.mkdtemp(dir=session.SCRATCH), "folder")
    link.symlink_to(folder)
    return link


def _flags(request: dict[str, Any], headers: list[str]) -> tuple[list[str], list[str]]:
    """The flags that PyTorch would write into its build file, for the host compiler and for nvcc."""
    cuda = [f"{_CUDA_HOME}/include", *map(str, Path(_CUDA_HOME or "/").glob("targets/*/include"))]
    written: dict[str, Any] = {}
    stand_ins = {
        "include_paths": lambda *_args, **_kwargs: [*headers, *cuda],
        "_write_ninja_file": written.update,
    }
    originals = {name: getattr(cpp_extension, name) for name in stand_ins}
    write: Callable[..., None] = cpp_extension._write_ninja_file_to_build_library
    arguments = {name: request.get(name) or [] for name in inspect.signature(write).parameters}
    vars(cpp_extension).update(stand_ins)
    try:
        in_pytorch(write, (), {**arguments, "with_cuda": True})
    finally:
        vars(cpp_extension).update(originals)
    # Optimising the host's code would only lengthen the build.
    host_flags = [flag for flag in _split(written["cflags"]) if not re.fullmatch(r"-O[123s]", flag)]
    return host_flags, _split(written["cuda_cflags"])


def _split(flags: list[str] | None) -> list[str]:
    """PyTorch joins the flags into a line for the shell."""
    return shlex.split(" ".join(flags or ()))
