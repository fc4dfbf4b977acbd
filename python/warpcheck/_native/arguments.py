"""Turns Python's values into the bytes of a function's arguments, and its result's bytes into a value."""

from __future__ import annotations

import ctypes
import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .platform import Platform
from .signatures import Function, Type

# Besides its own, the tensors that a pointer takes. PyTorch has few operations on unsigned types.
_ALSO = {
    "int8": ("uint8",),
    "uint8": ("int8", "bool", "float8_e4m3fn", "float8_e5m2"),
    "uint16": ("int16",),
    "uint32": ("int32",),
    "uint64": ("int64",),
    "float32": ("complex64",),
    "float64": ("complex128",),
}
# Among overloads, the parameters that a number prefers. A literal of C++ would choose the same first.
_FOR_INTEGERS = ("int32", "int64", "uint32", "uint64")
_FOR_REALS = ("float64", "float32")
_CONVERSION = 10


class Pointer(NamedTuple):
    """What a function returned, such as a handle. Another can be given it."""

    address: int
    type: str


class Mismatch(Exception):
    """Its text reads after the function's signature, or after the parameter if it has an `index`."""

    def __init__(self, text: str, index: int | None = None) -> None:
        super().__init__(text)
        self.index = index


def describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"a tensor of {dtype_of(value)}"
    if isinstance(value, Pointer):
        return f"a {value.type}"
    return (
        repr(value) if value is None or isinstance(value, (int, float, str)) else f"a {type(value).__name__}"
    )


def dtype_of(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


class Binding:
    """A function with arguments. Raises Mismatch."""

    def __init__(
        self,
        platform: Platform,
        function: Function,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        *,
        is_kernel: bool,
    ) -> None:
        self.function = function
        self.values: list[bytes] = []  # Fewer than the parameters, if those from some on are left out.
        self.cost = 0  # Of overloads, the cheapest is called.
        self.has_stream = False
        self.refusal: Mismatch | None = None  # The types are right, and a value is not.
        self._platform = platform
        self._is_kernel = is_kernel
        self._held: list[Any] = []
        for value, parameter in zip(self._in_order(args, kwargs), function.parameters, strict=False):
            try:
                self.values.append(self._encode(value, parameter.type))
            except Mismatch as error:
                raise Mismatch(str(error), len(self.values)) from None

    @property
    def is_whole(self) -> bool:
        return len(self.values) == len(self.function.parameters)

    def _in_order(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        parameters = self.function.parameters
        if len(args) > len(parameters):
            raise Mismatch(f"takes {len(parameters)} arguments, and was given {len(args)}")
        rest, named, values = list(args), dict(kwargs), []
        for name, of in parameters:
            is_given = bool(rest) and (len(args) == len(parameters) or hasattr(rest[0], "cuda_stream"))
            if of.is_stream and not is_given:
                values.append(named.pop(name, torch.cuda.current_stream))
            elif rest or name in named:
                values.append(rest.pop(0) if rest else named.pop(name))
            else:
                break
        if unknown := [name for name in named if name not in (it.name for it in parameters[len(values) :])]:
            raise Mismatch(f"has no further parameter {unknown[0]}")
        if named:
            raise Mismatch("must be given, since a later one is", len(values))
        return values

    def _refuse(self, text: str) -> None:
        self.refusal = self.refusal or Mismatch(text, len(self.values))

    def _encode(self, value: Any, of: Type) -> bytes:
        if of.kind == "enum" and isinstance(value, str):
            if value not in dict(of.enumerators):
                raise Mismatch(f"takes one of {', '.join(dict(of.enumerators))}, not {value!r}")
            return self._integer(dict(of.enumerators)[value], of)
        if of.kind in ("number", "enum"):
            self.cost += _CONVERSION * (of.kind == "enum")
            return self._number(value, of)
        if of.kind in ("pointer", "reference"):
            return self._address(value, of).to_bytes(of.size, sys.byteorder)
        if of.kind == "array":
            count = of.size // of.inner.size
            if not isinstance(value, (list, tuple)) or len(value) != count:
                raise Mismatch(f"takes a list of {count} values, not {describe(value)}")
            return b"".join(self._encode(it, of.inner) for it in value)
        return self._struct(value, of)

    def _number(self, value: Any, of: Type) -> bytes:
        if of.dtype.startswith(("float", "bfloat")):
            if not isinstance(value, numbers.Real) or isinstance(value, bool):
                raise Mismatch(f"takes a number, not {describe(value)}")
            self.cost += _rank(of.dtype, _FOR_REALS) + _CONVERSION * isinstance(value, numbers.Integral)
            return _real(float(value), of.dtype)
        if not isinstance(value, numbers.Integral):
            raise Mismatch(f"takes {'a bool' if of.dtype == 'bool' else 'an int'}, not {describe(value)}")
        if of.dtype == "bool" and value not in (0, 1):
            raise Mismatch(f"takes a bool, not {describe(value)}")
        is_alike = isinstance(value, bool) == (of.dtype == "bool")
        self.cost += _rank(of.dtype, _FOR_INTEGERS) + _CONVERSION * (not is_alike)
        return self._integer(int(value), of)

    def _integer(self, value: int, of: Type) -> bytes:
        try:
            return value.to_bytes(of.size, sys.byteorder, signed=of.dtype.startswith("int"))
        except OverflowError:
            self._refuse(f"cannot hold {value}")
            return bytes(of.size)

    def _struct(self, value: Any, of: Type) -> bytes:
        if of.kind == "opaque":
            self._platform.lack(f"a way to pass {of.name} from Python, which {self.function.name} takes")
        names = [it.name for it in of.fields]
        if of.identity == "dim3":
            value = extents(value)
        if isinstance(value, (list, tuple)) and len(value) == len(names):
            value = dict(zip(names, value, strict=True))
        if not isinstance(value, Mapping) or set(value) != set(names):
            given = f"one of {', '.join(map(str, value))}" if isinstance(value, Mapping) else describe(value)
            raise Mismatch(f"takes a tuple or a dict of {', '.join(names)}, not {given}")
        data = bytearray(of.size)
        for name, offset, inner in of.fields:
            try:
                data[offset : offset + inner.size] = self._encode(value[name], inner)
            except Mismatch as error:
                raise Mismatch(f"has a field {name} that {error}") from None
        return bytes(data)

    def _address(self, value: Any, of: Type) -> int:
        target = of.inner
        if of.is_stream:
            return self._stream(value)
        self.cost += target.const
        if isinstance(value, torch.Tensor):
            return self._tensor(value, target)
        if value is None and of.kind == "pointer":
            return 0
        if isinstance(value, Pointer) and target.identity in (value.type, "") and not target.dtype:
            return value.address
        if isinstance(value, str) and target.name == "const char" and not self._is_kernel:
            return self._hold(value.encode() + b"\0")
        is_record = target.kind == "struct" and isinstance(value, (Mapping, tuple))
        if (of.kind == "reference" or is_record) and not self._is_kernel:
            return self._hold(self._encode(value, target))
        raise Mismatch(f"takes {_wanted(target)} or None, not {describe(value)}")

    def _hold(self, data: bytes) -> int:
        self._held.append(buffer := aligned(data))
        return ctypes.addressof(buffer)

    def _stream(self, value: Any) -> int:
        self.has_stream = True
        handle = getattr(value() if value is torch.cuda.current_stream else value, "cuda_stream", value or 0)
        if not isinstance(handle, int):
            raise Mismatch(f"takes a torch.cuda.Stream, not {describe(value)}")
        return handle

    def _tensor(self, tensor: torch.Tensor, target: Type) -> int:
        wanted, dtype = target.element(), dtype_of(tensor)
        if dtype != wanted:
            # A pointer to pointers takes a tensor of addresses, and one to a mixed struct any bytes.
            others = ("int64",) if target.kind == "pointer" else _ALSO.get(wanted, ()) if wanted else (dtype,)
            if dtype not in others:
                raise Mismatch(f"takes {_wanted(target)}, not {describe(tensor)}")
            self.cost += _CONVERSION
        self.cost += 2 * (target.size != tensor.element_size())
        if self._is_kernel and not self._platform.is_on_device(tensor):
            raise Mismatch("takes a tensor on the GPU, not one on the CPU")
        address = self._platform.address_of(tensor)
        if address % target.alignment:
            self._refuse(f"needs an address that is a multiple of {target.alignment}")
        return address


def _wanted(target: Type) -> str:
    dtype = "int64 addresses" if target.kind == "pointer" else target.element()
    return f"a tensor of {dtype}" if dtype else "a tensor"


def _rank(dtype: str, preferred: tuple[str, ...]) -> int:
    return preferred.index(dtype) if dtype in preferred else len(preferred)


def _real(value: float, dtype: str) -> bytes:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        rounded = torch.tensor([value], dtype=torch.float64).to(getattr(torch, dtype))
        return bytes(rounded.view(torch.uint8).tolist())


def extents(value: Any) -> Any:
    """A dim3's three numbers, from one to three."""
    given = [value] if isinstance(value, numbers.Integral) else value
    return (*given, 1, 1)[:3] if isinstance(given, (list, tuple)) and 0 < len(given) <= 3 else value


def aligned(data: bytes) -> ctypes.Array[ctypes.c_char]:
    """A copy that is aligned as any type needs."""
    room = ctypes.create_string_buffer(len(data) + 128)
    copy = (ctypes.c_char * len(data)).from_buffer(room, -ctypes.addressof(room) % 128)
    copy.raw = data
    return copy


def decode(data: bytes, of: Type) -> Any:
    if of.kind == "struct":
        return {it.name: decode(data[it.offset :][: it.type.size], it.type) for it in of.fields}
    if of.kind == "array":
        return [decode(data[at:][: of.inner.size], of.inner) for at in range(0, of.size, of.inner.size)]
    if "float" in of.dtype:
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            return torch.tensor(list(data), dtype=torch.uint8).view(getattr(torch, of.dtype)).item()
    number = int.from_bytes(data, sys.byteorder, signed=of.dtype.startswith("int"))
    if of.kind in ("pointer", "reference"):
        return Pointer(number, of.inner.identity or of.inner.name) if number else None
    return None if of.kind == "void" else bool(number) if of.dtype == "bool" else number
