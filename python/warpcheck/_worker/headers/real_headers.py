"""PyTorch's own headers, and whether they might take a source that the thin ones refuse."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from warpcheck._common import dependencies

from ..harness import lines, session
from ..harness.bridge import command
from ..harness.session import Line, LoadError

THIN = os.path.join(session.LIB_DIR, "include")
CUDA_HOME: str | None = command(b"cuda_home")

# PyTorch's function, which builds.py replaces while it asks for flags.
_include_paths = cpp_extension.include_paths

_UNDECLARED = re.compile(r"""identifier "(\w+)" is undefined|['‘](\w+)['’] was not declared in this scope""")
_DISPATCH_ON_TYPE = re.compile(r"DeprecatedTypeProperties.* to .*ScalarType")
_DELETED_ACCESSOR = re.compile(r"Tensor::(\w*accessor\w*)(<[^>]*>)?\(warpcheck::thin::Line\) &&")
_NO_TEMPORARY = "cannot be called on a temporary tensor; give the tensor a name first"
# A name that PyTorch's headers alone could supply, as nvcc and as g++ report it.
_ABSENT = re.compile(
    r"""(?:namespace|class) "(?:at|c10|torch)\b[^"]*" has no member "(\w+)"|"""
    r"""'(\w+)' is not a member of '(?:at|c10|torch)\b|"""
    r"""["']((?:AT|C10|TORCH)_\w+)["'] (?:is undefined|was not declared)"""
)
# None of PyTorch's declarations could mend these.
_OF_THE_LANGUAGE = re.compile(
    r"a __global__ function cannot|missing closing quote|unrecognized token|stray '|"
    r"has already been (declared in the current scope|defined)|missing terminating|"
    r'namespace "(cub|thrust|nvcuda|cooperative_groups)\b[^"]*" has no member'
)
_UNDEFINED_SYMBOL = re.compile(r"undefined reference to .*\b((at|c10|caffe2|torch)::|(aoti_)?torch_|_?Py)")
_BEYOND_THE_THIN = re.compile(
    r"torch/csrc/stable/|\bautograd\s*::\s*Function|\bclass_\s*<|Float8_e"
    r"|\bcublas(?!(Create|Destroy|SetStream|[SD]gemm(StridedBatched)?)(_v2)?\b)[A-Z]\w*(?<!_t)\s*\("
)
_INCLUDE = re.compile(r"^\s*#\s*include\s*[<\"][\w/.]+[>\"]", re.MULTILINE)
_MISSING_FILE = re.compile(r"(\S+): No such file or directory")
_PYTORCH_WORDS = re.compile(
    r"\b(at|c10|caffe2|torch|py|pybind11|warpcheck|std)\b|Tensor|\(in \w+\.\w*h:\d+\)"
)


@functools.cache
def find(header: str) -> Path | None:
    paths = (Path(folder, header) for folder in _include_paths())
    return next((path for path in paths if path.is_file()), None)


@functools.cache
def text_of(header: str) -> str:
    """Nothing if it is not installed."""
    path = find(header)
    return path.read_text(errors="replace") if path else ""


def dispatch_takes_type() -> bool:
    """Whether AT_DISPATCH still accepts Tensor::type()."""
    return "DeprecatedTypeProperties" in text_of("ATen/Dispatch.h")


def error_in(reply: list[Any]) -> LoadError:
    """The bridge's answer for a build that failed."""
    our_limit, message, file, number = reply
    return LoadError(message, Line(file, number), our_limit=our_limit)


def cuda_folders() -> list[str]:
    return [f"{CUDA_HOME}/include", *map(str, Path(CUDA_HOME or "/").glob("targets/*/include"))]


def pytorch_folders() -> list[str]:
    # A CPU build lacks this generated header. It would define nothing that matters here.
    patches = Path(session.SCRATCH, "real-headers")
    macros = patches / "c10/cuda/impl/cuda_cmake_macros.h"
    macros.parent.mkdir(parents=True, exist_ok=True)
    macros.touch()
    return [*_include_paths(), str(patches)]


def folders() -> list[str]:
    """The include path, or nothing if a part of it is not installed."""
    python = sysconfig.get_path("include")
    if find("torch/extension.h") is None or not os.path.exists(os.path.join(python, "Python.h")):
        return []
    paths = [*pytorch_folders(), python]
    if find("pybind11/pybind11.h") is not None:
        return paths
    # Some builds leave pybind11 to a package of its own.
    package = importlib.util.find_spec("pybind11")
    return [*paths, str(Path(package.origin).with_name("include"))] if package and package.origin else []


def explained(error: LoadError) -> LoadError:
    """The compiler's words for two common errors name neither their cause nor their cure."""
    if deleted := _DELETED_ACCESSOR.search(str(error)):
        return LoadError(f"does not compile: {deleted[1]} {_NO_TEMPORARY}", error.line)
    if dispatch_takes_type() or not _DISPATCH_ON_TYPE.search(str(error)):
        return error
    cure = "AT_DISPATCH takes x.scalar_type(), and no longer x.type()"
    return LoadError(f"does not build with PyTorch {torch.__version__}, whose {cure}", error.line)


@functools.lru_cache(1)
def _preprocessed(source: str) -> str | None:
    """The real headers that a source includes, with their macros. This takes a twentieth of a compilation."""
    paths = folders()
    if CUDA_HOME is None or not paths:
        return None
    unit = Path(session.SCRATCH, "includes.cu")
    unit.write_text("\n".join(["#include <torch/extension.h>", *_INCLUDE.findall(source), ""]))
    flags = ["-E", "-std=c++20", "-Xcompiler", "-dD,-P", *(f"-I{path}" for path in paths)]
    with dependencies.unwatched():
        run = subprocess.run([f"{CUDA_HOME}/bin/nvcc", *flags, unit], capture_output=True, check=False)
    return run.stdout.decode(errors="replace") if run.returncode == 0 else None


def _may_declare(headers: str | None, name: str, *, anywhere: bool) -> bool:
    """Whether they spell the name: `anywhere`, or else as a macro or outside all namespaces and classes."""
    if headers is None:
        return True
    if not re.search(rf"{name}\b(?<!\w{name})", headers):
        return False
    if anywhere or re.search(rf"^#define {name}\b", headers, re.MULTILINE):
        return True
    literal = r"""^#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
    open_scope = r'(?P<open>extern "C(?:\+\+)?"\s*\{|\benum\b[^;{}()]*\{)'
    hiding: list[bool] = []
    for token in re.finditer(rf"{open_scope}|{literal}|[{{}}]|\b{name}\b", headers, re.MULTILINE):
        if token[0] == "{" or token["open"]:
            hiding.append(token[0] == "{")
        elif token[0] == "}":
            del hiding[-1:]
        elif token[0] == name and not any(hiding):
            return True
    return bool(hiding)


def are_needed(source: str) -> bool:
    """Whether the thin headers are not worth trying."""
    return os.environ.get("WARPCHECK_REAL_HEADERS") == "1" or _BEYOND_THE_THIN.search(source) is not None


def could_define(error: LoadError) -> bool:
    """Whether the linker misses a symbol of PyTorch's or Python's libraries."""
    return _UNDEFINED_SYMBOL.search(str(error)) is not None


def could_matter(error: LoadError, source: str) -> bool:
    """False if PyTorch's headers would plainly give the same error. They take half a minute to say so."""
    message = str(error)
    if not message.startswith("does not compile") or _NO_TEMPORARY in message:
        return False
    if missing := _MISSING_FILE.search(message):
        return find(missing[1]) is not None or missing[1] == "Python.h"
    if "or later compatible compiler" in message or not error.line.number:
        return "(in " in message and "or later compatible compiler" not in message
    if _OF_THE_LANGUAGE.search(message):
        return False
    if absent := _ABSENT.search(message):
        return _may_declare(_preprocessed(source), next(filter(None, absent.groups())), anywhere=True)
    line = lines.text_of(error.line)
    if undeclared := _UNDECLARED.search(message):
        name = undeclared[1] or undeclared[2]
        if f"wrap_pybind_function({name})" in source:
            return False
        # The real headers add macros, types and functions to the global namespace, but no variables.
        is_variable = name.islower() and re.search(rf"\b{name}\s*([-+/%=,;)\[\]?]|[*&]\s)", line) is not None
        opens_namespaces = "using namespace" in source
        if is_variable and not opens_namespaces and "#define" not in line:
            return False
        # A call may find its function in an argument's namespace.
        anywhere = opens_namespaces or re.search(rf"\b{name}\s*(<[^;]*>)?\s*\(", source) is not None
        return _may_declare(_preprocessed(source), name, anywhere=anywhere)
    # A line with no member, no qualified name and no macro uses nothing of PyTorch's.
    code = re.sub(r"\b(threadIdx|blockIdx|blockDim|gridDim)\.|\d\.|//.*", "", line)
    return bool(_PYTORCH_WORDS.search(message) or re.search(r"\.|::|->|[A-Z]\w*_[A-Z_0-9]+|load", code))
