"""PyTorch's own headers, which decide whose fault it is when a source does not build with the thin ones."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import re
import sysconfig
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from . import lines, session
from .session import LoadError

# PyTorch's function, which builds.py replaces while it asks for flags.
_include_paths = cpp_extension.include_paths

_UNDECLARED = re.compile(r"""identifier "(\w+)" is undefined|['‘](\w+)['’] was not declared in this scope""")
_DISPATCH_ON_TYPE = re.compile(r"DeprecatedTypeProperties.* to .*ScalarType")
# A name that PyTorch's headers alone could supply, as nvcc and as g++ report it.
_ABSENT = re.compile(
    r"""(?:namespace|class) "(?:at|c10|torch)\b[^"]*" has no member "(\w+)"|"""
    r"""'(\w+)' is not a member of '(?:at|c10|torch)\b|"""
    r"""["']((?:AT|C10|TORCH)_\w+)["'] (?:is undefined|was not declared)"""
)
_LIBRARIES = ("ATen", "c10", "caffe2", "pybind11", "torch")
_MISSING_FILE = re.compile(r"(\S+): No such file or directory")
_PYTORCH_WORDS = re.compile(r"\b(at|c10|caffe2|torch|py|pybind11|warpcheck|std)\b|Tensor|\(in \w+\.h:\d+\)")


def find(header: str) -> Path | None:
    paths = (Path(folder, header) for folder in _include_paths())
    return next((path for path in paths if path.is_file()), None)


@functools.cache
def dispatch_takes_type() -> bool:
    """Whether AT_DISPATCH still accepts Tensor::type()."""
    header = find("ATen/Dispatch.h")
    return header is not None and "DeprecatedTypeProperties" in header.read_text()


def folders() -> list[str]:
    """The include path, or nothing if a part of it is not installed."""
    python = sysconfig.get_path("include")
    if find("torch/extension.h") is None or not os.path.exists(os.path.join(python, "Python.h")):
        return []
    # A CPU build lacks this generated header. It would define nothing that matters here.
    patches = Path(session.SCRATCH, "real-headers")
    macros = patches / "c10/cuda/impl/cuda_cmake_macros.h"
    macros.parent.mkdir(parents=True, exist_ok=True)
    macros.touch()
    paths = [*_include_paths(), python, str(patches)]
    if find("pybind11/pybind11.h") is not None:
        return paths
    # Some builds leave pybind11 to a package of its own.
    package = importlib.util.find_spec("pybind11")
    return [*paths, str(Path(package.origin).with_name("include"))] if package and package.origin else []


def explained(error: LoadError) -> LoadError:
    """The compiler's words for the commonest error in older files name neither its cause nor its cure."""
    if dispatch_takes_type() or not _DISPATCH_ON_TYPE.search(str(error)):
        return error
    cure = "AT_DISPATCH takes x.scalar_type(), and no longer x.type()"
    return LoadError(f"does not build with PyTorch {torch.__version__}, whose {cure}", error.line)


def _is_invented(name: str) -> bool:
    """Whether no header of PyTorch's spells the name, or could paste it together as it does kFloat."""
    if re.match(r"(k|to|is)[A-Z]", name) or not folders():
        return False
    spelling = name.encode()
    word = re.compile(rb"\b%b\b" % spelling)
    roots = {Path(folder, part).resolve() for folder in _include_paths() for part in _LIBRARIES}
    texts = (path.read_bytes() for root in roots for path in root.rglob("*.*h") if path.is_file())
    return not any(spelling in text and word.search(text) for text in texts)


def link_flags() -> list[str]:
    """For an extension built with these headers, to run on a GPU. Python's own symbols stay undefined."""
    folder = Path(torch.__file__).with_name("lib")
    libraries = ("c10", "c10_cuda", "torch_cpu", "torch_cuda", "torch", "torch_python")
    return ["-Wl,-z,undefs", f"-L{folder}", *(f"-l{name}" for name in libraries)]


def load(name: str, path: Path, *, as_module: bool) -> Any:
    """Loads such an extension."""
    if not as_module:
        torch.ops.load_library(str(path))
        return str(path)
    loader = importlib.machinery.ExtensionFileLoader(name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=str(path)))
    loader.exec_module(module)
    return module


def could_matter(error: LoadError, source: str) -> bool:
    """False if PyTorch's headers would plainly give the same error. They take half a minute to say so."""
    message = str(error)
    if not message.startswith("does not compile"):
        return False
    if missing := _MISSING_FILE.search(message):
        return find(missing[1]) is not None or missing[1] == "Python.h"
    if "or later compatible compiler" in message or not error.line.number:
        return "(in " in message and "or later compatible compiler" not in message
    if (absent := _ABSENT.search(message)) and _is_invented(next(name for name in absent.groups() if name)):
        return False
    line = lines.text_of(error.line)
    if undeclared := _UNDECLARED.search(message):
        name = undeclared[1] or undeclared[2]
        if f"wrap_pybind_function({name})" in source:
            return False
        # The real headers add macros, types and functions to the global namespace, but no variables.
        is_variable = name.islower() and re.search(rf"\b{name}\s*([-+/%=,;)\[\]?]|[*&]\s)", line) is not None
        return not is_variable or "using namespace" in source or "#define" in line
    # A line with no member, no qualified name and no macro uses nothing of PyTorch's.
    code = re.sub(r"\b(threadIdx|blockIdx|blockDim|gridDim)\.|\d\.|//.*", "", line)
    return bool(_PYTORCH_WORDS.search(message) or re.search(r"\.|::|->|[A-Z]\w*_[A-Z_0-9]+|load", code))
