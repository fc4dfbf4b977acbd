"""The functions and variables of a built library, with their types, from its debugging information."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from . import dwarf
from .dwarf import Entry

# Classes that hold one number, by the ends of their names, with PyTorch's name for it.
_NUMBER_CLASSES = {
    **dict.fromkeys(("__half", "Half", "half_t"), "float16"),
    **dict.fromkeys(("__nv_bfloat16", "BFloat16", "bfloat16_t"), "bfloat16"),
    **dict.fromkeys(("__nv_fp8_e4m3", "Float8_e4m3fn", "float_e4m3_t"), "float8_e4m3fn"),
    **dict.fromkeys(("__nv_fp8_e5m2", "Float8_e5m2", "float_e5m2_t"), "float8_e5m2"),
}
_PACKED_FP8 = re.compile(r"__nv_fp8x\d_(e4m3|e5m2)")
_BOOLEAN, _FLOAT, _SIGNED, _UNSIGNED = (2,), (4,), (5, 6), (7, 8, 16)  # DW_ATE_*
_CLASSES = ("structure_type", "class_type")


class Type(NamedTuple):
    # Nothing can be made of an `opaque` one, such as std::vector.
    kind: Literal["void", "number", "enum", "pointer", "reference", "array", "struct", "opaque"]
    name: str  # As it was declared.
    identity: str = ""  # Of a class or an enum, its name behind any typedefs.
    size: int = 0
    alignment: int = 1
    const: bool = False
    dtype: str = ""  # Of a number or an enum, as PyTorch names it.
    target: Type | None = None  # Of a pointer, a reference or an array.
    fields: tuple[Field, ...] = ()
    enumerators: tuple[tuple[str, int], ...] = ()
    trivial: bool = True  # If not, a host function takes it by address.

    @property
    def inner(self) -> Type:
        assert self.target is not None
        return self.target

    @property
    def is_stream(self) -> bool:
        return self.kind == "pointer" and self.inner.identity == "CUstream_st"

    def leaves(self, offset: int = 0) -> list[tuple[int, Type]]:
        """Its numbers and pointers, with their offsets."""
        if self.kind == "struct":
            return [leaf for it in self.fields for leaf in it.type.leaves(offset + it.offset)]
        if self.kind == "array":
            steps = range(0, self.size, self.inner.size or 1)
            return [leaf for step in steps for leaf in self.inner.leaves(offset + step)]
        return [(offset, self)]

    def holds_opaque(self) -> bool:
        parts = [self.inner] if self.kind == "array" else [it.type for it in self.fields]
        return self.kind == "opaque" or any(part.holds_opaque() for part in parts)

    def element(self) -> str:
        """The one dtype of all its numbers, as float32 is float4's. Else nothing."""
        if self.kind == "array":
            return self.inner.element()
        dtypes = {it.type.element() for it in self.fields} or {self.dtype}
        return dtypes.pop() if len(dtypes) == 1 else ""


class Field(NamedTuple):
    name: str
    offset: int
    type: Type


class Parameter(NamedTuple):
    name: str  # Empty if the compiler does not give it.
    type: Type

    def __str__(self) -> str:
        return f"{self.type.name} {self.name}".strip()


class Function(NamedTuple):
    name: str  # With its namespaces and its template arguments.
    offset: int  # In the library.
    parameters: tuple[Parameter, ...]
    result: Type
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


class Variable(NamedTuple):
    name: str
    line: int
    offset: int
    type: Type


class Contents(NamedTuple):
    functions: list[Function]
    variables: list[Variable]  # Those that can change.


VOID = Type("void", "void")


def read(library: Path, is_wanted: Callable[[str, str], bool]) -> Contents:
    """`is_wanted` is given a name with no namespace, and its file."""
    tables = dwarf.file_tables(library)
    functions: dict[int, Function] = {}
    variables: dict[int, Variable] = {}
    for unit in dwarf.units(library):
        files = tables.get(unit.number("stmt_list"), {})
        for entry in unit.walk():
            is_function = entry.tag == "subprogram" and entry.has_own("low_pc")
            if not (is_function or (entry.tag == "variable" and entry.has_own("location"))):
                continue
            file, line = files.get(entry.number("decl_file"), ""), entry.number("decl_line")
            if not is_wanted(entry.text("name"), file) or entry.text("artificial"):
                continue
            # The linker leaves 0 for a copy of an inline function that it has dropped.
            if is_function and (offset := entry.number("low_pc")) and not entry.text("object_pointer"):
                result = _type_of(entry)
                functions[offset] = Function(
                    _qualified(entry), offset, _parameters(entry), result, file, line
                )
            elif address := re.search(r"\(DW_OP_addr: (\w+)\)", entry.text("location")):
                variable = Variable(_qualified(entry), line, int(address[1], 16), _type_of(entry))
                variables[variable.offset] = variable
    _describe.cache_clear()
    return Contents(
        sorted(functions.values(), key=lambda it: (it.file, it.line, it.name)),
        [it for it in variables.values() if it.offset and not it.type.const],
    )


def kernel_parameters(cubin: Path) -> dict[tuple[str, int], list[str]]:
    """The names of each device function's parameters, by its name with no namespace and its line."""
    return {
        (entry.text("name"), entry.number("decl_line")): [it.text("name") for it in _formals(entry)]
        for unit in dwarf.units(cubin)
        for entry in unit.walk()
        if entry.tag == "subprogram"
    }


def _formals(function: Entry) -> list[Entry]:
    found = []
    for child in function.each("formal_parameter", "GNU_formal_parameter_pack"):
        found += child.children or [child]
    return found


def _parameters(function: Entry) -> tuple[Parameter, ...]:
    # nvcc writes the host's side of a kernel anew, with names of its own.
    return tuple(
        Parameter(re.sub(r"^__cuda_\d+$", "", it.text("name")), _type_of(it)) for it in _formals(function)
    )


def _qualified(entry: Entry) -> str:
    entry = entry.declaration()
    name, scope = entry.text("name"), entry.parent
    if name.startswith("_GLOBAL__N_"):  # nvcc's name for an unnamed namespace.
        name = ""
    outer = _qualified(scope) if scope is not None and scope.parent is not None else ""
    return "::".join(filter(None, (outer, name)))


def _type_of(entry: Entry, depth: int = 0) -> Type:
    named = entry.entry("type")
    return VOID if named is None else _describe(named, depth)


@functools.cache
def _describe(entry: Entry, depth: int) -> Type:
    """`depth` counts the pointers that led here, since a class may point to itself."""
    tag, size = entry.tag, entry.number("byte_size")
    if tag in ("restrict_type", "volatile_type"):
        return _type_of(entry, depth)
    if tag == "const_type":
        inner = _type_of(entry, depth)
        is_indirect = inner.name.endswith(("*", "&"))
        return inner._replace(name=inner.name if is_indirect else f"const {inner.name}", const=True)
    if tag == "typedef":
        inner, name = _type_of(entry, depth), _qualified(entry)
        return inner._replace(name=name, identity=inner.identity or name)
    if tag in ("pointer_type", "reference_type"):
        target = _type_of(entry, depth + 1)
        if tag == "pointer_type":
            return Type("pointer", f"{target.name}*", "", size, size, target=target)
        return Type("reference", f"{target.name}&", "", size, size, target=target)
    if tag == "array_type":
        return _array(entry, _type_of(entry, depth))
    name = _qualified(entry) if entry.text("name") else ""
    if tag == "base_type" and (dtype := _dtype(entry.number("encoding"), size)):
        return Type("number", name, "", size, size, dtype=dtype)
    if tag == "enumeration_type":
        values = tuple((it.text("name"), it.number("const_value")) for it in entry.children)
        return Type("enum", name, name, size, size, dtype=_type_of(entry).dtype, enumerators=values)
    opaque = Type("opaque", name or "an unnamed type", name, size)
    return (tag in _CLASSES and depth < 3 and _class(entry, name, depth)) or opaque


def _dtype(encoding: int, size: int) -> str:
    if encoding in _BOOLEAN:
        return "bool"
    kinds = ((_FLOAT, "float"), (_SIGNED, "int"), (_UNSIGNED, "uint"))
    return next((f"{name}{8 * size}" for encodings, name in kinds if encoding in encodings and size <= 8), "")


def _array(entry: Entry, inner: Type) -> Type:
    counts = [it.number("upper_bound", -1) + 1 for it in entry.each("subrange_type")]
    name = inner.name + "".join(f"[{count}]" for count in counts)
    return Type("array", name, "", inner.size * math.prod(counts), inner.alignment, inner.const, target=inner)


def _class(entry: Entry, name: str, depth: int) -> Type | None:
    size, own_name = entry.number("byte_size"), entry.text("name")
    if dtype := _NUMBER_CLASSES.get(own_name):
        return Type("number", name, name, size, size, dtype=dtype)
    if packed := _PACKED_FP8.fullmatch(own_name):
        byte = Type("number", f"__nv_fp8_{packed[1]}", "", 1, dtype=_NUMBER_CLASSES[f"__nv_fp8_{packed[1]}"])
        return Type("array", name, name, size, size, target=byte)
    members = [it for it in entry.each("member", "inheritance") if it.has_own("data_member_location")]
    is_standard = name.startswith("std::") and not own_name.startswith("array<")
    has_bits = any(it.has_own("bit_size") for it in entry.each("member"))
    if entry.has_own("declaration") or entry.has_own("containing_type") or is_standard or has_bits:
        return None
    # A destructor stands for something owned, which Python cannot give.
    methods = [
        it for it in entry.each("subprogram") if not it.text("artificial") and not it.text("defaulted")
    ]
    if any(it.text("name").startswith("~") for it in methods):
        return None
    fields: list[Field] = []
    for member in members:
        offset, of = member.number("data_member_location"), _type_of(member, depth)
        if member.tag == "inheritance" and of.kind == "struct":
            fields += [it._replace(offset=offset + it.offset) for it in of.fields]
        else:
            fields.append(Field(member.text("name"), offset, of))
    alignment = max([entry.number("alignment", 1), *(it.type.alignment for it in fields)])
    trivial = all(it.type.trivial for it in fields) and not any(_copies(it, entry) for it in methods)
    return Type("struct", name, name, size, alignment, fields=tuple(fields), trivial=trivial)


def _copies(method: Entry, of: Entry) -> bool:
    """Whether it is a copy or move constructor."""
    given = [it for it in _formals(method) if not it.text("artificial")]
    if method.text("name") != of.text("name").partition("<")[0] or len(given) != 1:
        return False
    named = given[0].entry("type")
    while named is not None and named.tag in ("reference_type", "rvalue_reference_type", "const_type"):
        named = named.entry("type")
    return named is of
