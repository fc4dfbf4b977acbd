"""Runs the file's top level, and finds its ModelNew or its specs."""

from __future__ import annotations

import ast
import ctypes
import gc
import re
import types
from typing import Any

import torch
from torch.utils import cpp_extension

from warpcheck._common import script
from warpcheck._specs.declaration import SpecError

from ..extension import builds, extensions
from ..harness import errors, lines, session
from ..harness.bridge import command
from ..harness.errors import Blame
from ..harness.session import Callee, Line, LoadError, Unjudged
from ..tensors import buffers
from ..tensors.operation import tensors_in
from . import backward, branches, comparisons, posing, specs, tampering

MODEL = "Model" if session.CALLEE is Callee.MODEL else "ModelNew"
_MODULE = "warpcheck_subject"


class _SelfTest(BaseException):
    """The top level has begun to try the model out, which may take long and is not what we judge."""


def load_model() -> Any:
    """Raises LoadError."""
    if session.FILE.endswith(".cu"):
        return _load_extension()
    names = script.new_module(_MODULE, session.FILE)
    script.pose_as(session.FILE)
    posing.lend_names(names)
    tampering.watch()
    _run(_statements(), names)
    tampering.verify()
    if builds.failure is not None:
        raise builds.failure
    if session.CALLEE in (Callee.SPECS, Callee.REFERENCES):
        return specs.Specs(names)
    model = names.get(MODEL)
    if not callable(model):
        classes = [name for name, it in names.items() if getattr(it, "__module__", "") == _MODULE]
        found = f" (it defines {', '.join(classes)})" if classes else ""
        raise LoadError(f"the file defines no class {MODEL}{found}")
    return model


def symbols_of(model_class: Any) -> list[str]:
    """Subject::symbols."""
    return model_class.symbols() if isinstance(model_class, specs.Specs) else backward.definitions()


def announce(symbols: list[str]) -> None:
    """Tells the harness that the file is loaded. It returns in each process that the session then forks."""
    command(b"locate_script_with", ctypes.cast(lines.script_line, ctypes.c_void_p).value)
    # A collection after the fork would copy every page that holds an object.
    gc.freeze()
    command(b"ready", session.arch, symbols)


def _load_extension() -> Any:
    """A model whose forward is one function of a .cu file's PYBIND11_MODULE."""
    text = lines.read(session.FILE)
    bound = re.search(r"^\s*PYBIND11_MODULE\s*\(\s*(\w+)", text, re.MULTILINE)
    if bound is None:
        raise LoadError("--entry names a function of a PYBIND11_MODULE, and the file has none")
    name = "extension" if bound[1] == "TORCH_EXTENSION_NAME" else bound[1]
    module = cpp_extension.load(name, [session.FILE])
    functions = [name for name in vars(module) if not name.startswith("__")]
    if session.ENTRY not in functions:
        found = f" (it binds {', '.join(functions)})" if functions else ""
        line = Line(session.FILE, text.count("\n", 0, bound.end()) + 1)
        raise LoadError(f"the module binds no function {session.ENTRY}{found}", line)
    return lambda *_constructor: getattr(module, session.ENTRY)


def _statements() -> list[types.CodeType]:
    try:
        tree = ast.parse(lines.read(session.FILE), session.FILE)
        compiled = script.statement_compiler(tree, session.FILE)
        if session.INSTRUMENTED:
            comparisons.instrument(tree)
        if branches.is_installed():
            branches.instrument(tree, session.FILE)
        return list(map(compiled, tree.body))
    except SyntaxError as error:
        line = Line(session.FILE, error.lineno or 0)
        raise LoadError(f"{type(error).__name__}: {error.msg}", line) from error
    except (ValueError, OSError) as error:
        raise LoadError(f"the file cannot be read as Python: {error}") from error


def _run(statements: list[types.CodeType], names: dict[str, Any]) -> None:
    def stop_large_calls(values: list[Any]) -> None:
        if MODEL in names and any(buffers.buffer_of(tensor).virtual for tensor in tensors_in(values)):
            raise _SelfTest

    def stop_the_model(module: torch.nn.Module, _inputs: Any) -> None:
        if type(module) is names.get(MODEL):
            raise _SelfTest

    extensions.on_call = stop_large_calls
    # Once a statement has been cut short, later ones may miss what it would have made.
    cut_short = False
    with torch.nn.modules.module.register_module_forward_pre_hook(stop_the_model):
        for statement in statements:
            try:
                exec(statement, names)
            except LoadError:
                raise
            except (_SelfTest, Unjudged):
                cut_short = True
                if MODEL not in names:
                    raise LoadError(
                        f"warpcheck lacks {command(b'lacking_at_import')}", our_limit=True
                    ) from None
            except (Exception, SystemExit) as error:
                if not cut_short and not (MODEL in names and command(b"launched")):
                    raise _explain(error) from error
    extensions.on_call = None


def _explain(error: BaseException) -> LoadError:
    if builds.failure is not None:
        return builds.failure
    if isinstance(error, SpecError):
        return specs.mistake(error)
    blame, message, line = errors.diagnose(error)
    if lacking := command(b"lacking_at_import") or (message if blame is Blame.OURS else ""):
        return LoadError(f"warpcheck lacks {lacking}", line, our_limit=True)
    return LoadError(f"importing the file fails: {message}", line)
