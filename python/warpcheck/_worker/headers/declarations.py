"""Writes the C++ functions and methods for the operators that a source names, from PyTorch's own schemas.

So the thin header has all of PyTorch's operators with their true signatures, and compiles only a few.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from . import real_headers

# tensor.h and functions.h have these.
_BY_HAND = {
    *("size", "stride", "numel", "dim", "storage_offset", "is_contiguous", "contiguous", "item", "data"),
    *("to", "type_as", "index", "index_put_", "is_floating_point", "is_complex", "tensor"),
    *("cpu", "cuda", "device", "get_device"),
}
_OPTIONS = ("dtype", "layout", "device", "pin_memory")
_PARAMETER_TYPES = {
    "Tensor": "const Tensor&",
    "Optional[Tensor]": "const optional<Tensor>&",
    "List[Tensor]": "TensorList",
    "int": "int64_t",
    "List[int]": "IntArrayRef",
    "Optional[List[int]]": "OptionalIntArrayRef",
    "float": "double",
    "List[float]": "ArrayRef<double>",
    "bool": "bool",
    "number": "const Scalar&",
    "str": "warpcheck::thin::Chars",
    "ScalarType": "ScalarType",
    "MemoryFormat": "MemoryFormat",
    "Optional[Generator]": "nullopt_t",
}
_RESULT_TYPES = {
    "Tensor": "Tensor",
    "List[Tensor]": "std::vector<Tensor>",
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
}


class _Parameter(NamedTuple):
    name: str
    type: str
    default: str | None


class _Unsupported(Exception):
    """The overload has a type that the thin header lacks."""


def macros(source: str) -> str:
    """The definitions of WARPCHECK_METHODS and WARPCHECK_FUNCTIONS."""
    calls = re.findall(r"(\.|->)?\s*\b([A-Za-z_]\w*)\s*\(", source)
    methods = sorted({name for dot, name in calls if dot} - _BY_HAND)
    functions = sorted({name for dot, name in calls if not dot} - _BY_HAND)
    lines = ["#define WARPCHECK_METHODS"]
    lines += [text for name in methods for text in _declare(name, method=True)]
    definitions = " \\\n".join(lines)
    lines = ["#define WARPCHECK_FUNCTIONS"]
    lines += [text for name in functions for text in _declare(name, method=False)]
    return definitions + "\n" + " \\\n".join(lines) + "\n"


@functools.cache
def parameter_names(operator: str) -> tuple[Any, list[str]]:
    """The overload that a declaration calls, and the names of the values that it sends."""
    name, _, overload_name = operator.partition(".")
    overload = getattr(getattr(torch.ops.aten, name), overload_name or "default")
    return overload, [parameter.name for parameter in _parameters(overload._schema)]


def _declare(name: str, *, method: bool) -> Iterator[str]:
    wants_out = name.endswith("_out") and not method
    accepted: set[tuple[str, ...]] = set()  # The lists of types that an earlier overload takes.
    for schema in torch._C._jit_get_schemas_for_operator(f"aten::{name.removesuffix('_out')}"):
        operator = f"{schema.name}.{schema.overload_name}".rstrip(".")
        outs = [argument.name for argument in schema.arguments if argument.is_out]
        # TorchScript's own operators, such as the sum of two integers, are not in the dispatcher.
        if len(outs) != wants_out or not torch._C._dispatch_has_kernel(operator):
            continue
        real = _real_declaration(name, operator, method=method)
        if real is None:
            continue
        try:
            sent = _parameters(schema)
            result = _result_type(schema)
        except _Unsupported:
            continue
        if method and not any(p.name == "self" and p.type == "const Tensor&" for p in sent):
            continue
        taken = [p for p in sent if p.name in outs] + [
            p for p in sent if p.name not in outs and not (method and p.name == "self")
        ]
        # A temporary does not bind to these.
        mutable = re.findall(r"(?<!const )at::Tensor & (\w+)[,)]", real)
        taken = [p._replace(type="Tensor&") if p.name in mutable else p for p in taken]
        if _make_distinct(taken, accepted):
            changed = outs or [a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write]
            returned = changed[0] if changed and result == "Tensor" and schema.returns[0].alias_info else None
            yield _definition(name, operator.partition("::")[2], result, taken, sent, returned, method=method)


def _real_declaration(name: str, operator: str, *, method: bool) -> str | None:
    """Its line in PyTorch's headers. None if C++ lacks it as a method, or as a function."""
    if method:
        headers = ["ATen/core/TensorBody.h", "ATen/core/TensorBase.h"]
    else:
        base = name.removesuffix("_out")
        root = base.strip("_") if base.startswith("__") else base.removesuffix("_")
        headers = [f"ATen/ops/{root}.h", "ATen/Functions.h"]
    texts = list(map(real_headers.text_of, headers))
    generated = re.compile(rf"// {re.escape(operator)}\(.*\n(inline [^(]*\b{name}\(.*)")
    if found := next(filter(None, map(generated.search, texts)), None):
        return found[1]
    # A few are written by hand, with no schema above them.
    by_hand = rf" {name}\(" if method else rf"\ninline [^(\n]* {name}\("
    is_generated = any(re.search(rf"// aten::{name}[.(]", text) for text in texts)
    return "" if not is_generated and any(re.search(by_hand, text) for text in texts) else None


def _make_distinct(taken: list[_Parameter], accepted: set[tuple[str, ...]]) -> bool:
    """Drops defaults that C++ does not allow, or that would make two overloads ambiguous."""
    least = max((k + 1 for k, parameter in enumerate(taken) if parameter.default is None), default=0)
    lists = [tuple(parameter.type for parameter in taken[:count]) for count in range(least, len(taken) + 1)]
    required = max((len(it) + 1 for it in lists if it in accepted), default=least)
    if required > len(taken):
        return False
    accepted.update(lists[required - least :])
    taken[:required] = [parameter._replace(default=None) for parameter in taken[:required]]
    return True


def _definition(
    name: str,
    operator: str,
    result: str,
    taken: list[_Parameter],
    sent: list[_Parameter],
    returned: str | None,
    *,
    method: bool,
) -> str:
    def variable(parameter_name: str) -> str:
        return "(*this)" if method and parameter_name == "self" else f"given_{parameter_name}"

    parameters = [f"{p.type} {variable(p.name)}" + (f" = {p.default}" if p.default else "") for p in taken]
    values = "".join(f", {variable(parameter.name)}" for parameter in sent)
    body = f'warpcheck::thin::ask<{result}>(line, "operator", "{operator}"{values})'
    if returned is not None:
        result, body = "Tensor&", f"{variable(returned)}.refreshed({body})"
    signature = f"{result} {name}({', '.join([*parameters, 'WARPCHECK_CALLER'])})"
    return f"inline {signature}{' const' if method else ''} {{ return {body}; }}"


def _parameters(schema: Any) -> list[_Parameter]:
    names = [argument.name for argument in schema.arguments]
    has_options = all(option in names for option in _OPTIONS)
    parameters = []
    for argument in schema.arguments:
        if has_options and argument.name in _OPTIONS:
            if argument.name == _OPTIONS[0]:
                parameters.append(_Parameter("options", "TensorOptions", "{}"))
        else:
            kind = _parameter_type(str(argument.real_type).replace("SymInt", "int"))
            default = _literal(argument.default_value, kind) if argument.has_default_value() else None
            parameters.append(_Parameter(argument.name, kind, default))
    return parameters


def _parameter_type(kind: str) -> str:
    if kind in _PARAMETER_TYPES:
        return _PARAMETER_TYPES[kind]
    if not kind.startswith("Optional["):
        raise _Unsupported
    inner = _parameter_type(kind.removeprefix("Optional[").removesuffix("]"))
    return f"optional<{inner.removeprefix('const ').removesuffix('&')}>"


def _result_type(schema: Any) -> str:
    kinds = [str(result.real_type).replace("SymInt", "int") for result in schema.returns]
    if any(kind not in _RESULT_TYPES for kind in kinds):
        raise _Unsupported
    types = [_RESULT_TYPES[kind] for kind in kinds]
    return f"std::tuple<{', '.join(types)}>" if len(types) > 1 else types[0] if types else "void"


def _literal(value: Any, kind: str) -> str:
    if value is None:
        return "nullopt"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, list):
        return "IntArrayRef{" + ", ".join(map(str, value)) + "}"
    for enumeration in ("ScalarType", "MemoryFormat"):
        if enumeration in kind:
            return f"static_cast<{enumeration}>({value})"
    return repr(value)
