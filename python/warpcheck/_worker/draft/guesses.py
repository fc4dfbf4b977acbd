"""Guesses a function's arguments, and a kernel's launch, from its signature."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass, field

from warpcheck._native.signatures import Function, Type

from . import text

_BLOCK = 256
_TILE = 16
_NOMINAL = {1: 1 << 20, 2: 1024, 3: 256}  # By the number of sizes.
_RESERVED = {"torch", "warpcheck", "size", "library", "max"}
_THREADS = re.compile(r"(block|thread).*(size|dim|block)|threads")
_SETTING = re.compile(r"kernel|version|algo|mode|flag|seed|offset|iter|step|^inc|^pad|^dilation")
_STRIDE = re.compile(r"stride|pitch|^ld[a-z]?$")
_PER_COLUMN = re.compile(r"^d?(bias|gamma|beta|gain)$")
_PER_ROW = re.compile(r"^(mean|rstd|losses|targets|labels)$")


class Unguessable(Exception):
    """Says why there is no spec for the function."""


@dataclass
class Guess:
    sizes: dict[str, str] = field(default_factory=dict)  # With their defaults.
    inputs: dict[str, str] = field(default_factory=dict)  # Each argument of the spec, with its expression.
    passed: list[str] = field(default_factory=list)  # To the function.
    changed: list[str] = field(default_factory=list)  # The tensors that it may write to.
    launch: str = ""
    remarks: list[str] = field(default_factory=list)


def guess(function: Function, *, is_kernel: bool, constants: dict[str, str]) -> Guess:
    """`constants` are a template's arguments. Raises Unguessable."""
    return _Guesser(function, constants).guess(is_kernel=is_kernel)


def _identifier(name: str, number: int) -> str:
    name = re.sub(r"\W", "_", name) or f"argument{number + 1}"
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def _is_integer(of: Type) -> bool:
    return of.kind == "number" and "int" in of.dtype


def _blocks(count: str, each: int) -> str:
    return f"({count} + {each - 1}) // {each}"


class _Guesser:
    def __init__(self, function: Function, constants: dict[str, str]) -> None:
        self._function = function
        self._constants = constants
        self._body = text.body_of(function)
        self._types = {
            _identifier(it.name, k): it.type.inner if it.type.kind == "reference" else it.type
            for k, it in enumerate(function.parameters)
            if not it.type.is_stream
        }
        self._sizes = [
            name
            for name, of in self._types.items()
            if _is_integer(of) and not any(it.search(name.lower()) for it in (_THREADS, _SETTING, _STRIDE))
        ]
        self._arrays = [name for name, of in self._types.items() if of.kind == "pointer"]
        self._guess = Guess()

    def guess(self, *, is_kernel: bool) -> Guess:
        result = self._guess
        if not self._arrays:
            raise Unguessable("it takes no array")
        result.sizes = dict.fromkeys(self._sizes, str(_NOMINAL.get(len(self._sizes), 32)))
        if not self._sizes:
            # The function is told no size, so the launch must fit the arrays exactly.
            self._sizes = ["count_" if "count" in self._types else "count"]
            result.sizes[self._sizes[0]] = f"size({_NOMINAL[1]}, min=1024, max=2**30, multiple_of=1024)"
            result.inputs[self._sizes[0]] = self._sizes[0]
        shapes = self._shapes()
        for name, of in self._types.items():
            if of.kind == "pointer":
                result.inputs[name] = self._tensor(name, of.inner, shapes[name])
            elif name in self._sizes or "float" in of.dtype:
                result.inputs[name] = (
                    name if name in self._sizes else "1e-5" if "eps" in name.lower() else "1.5"
                )
            result.passed.append(name if name in result.inputs else self._fixed(name, of, shapes))
        by_shape: dict[str, list[str]] = {}
        for name, shape in shapes.items():
            by_shape.setdefault(" x ".join(shape), []).append(name)
        result.remarks.insert(
            0, "; ".join(f"{', '.join(names)}: {it} elements" for it, names in by_shape.items())
        )
        if is_kernel:
            result.launch = self._launch()
        return result

    def _shapes(self) -> dict[str, list[str]]:
        """Where nothing tells, an array is as large as all sizes allow, so that few accesses can miss it."""
        by_letter = {name.lower(): name for name in self._sizes}
        if set(by_letter) == set("mnk") and len(self._arrays) == 3:
            written_first = (
                not self._types[self._arrays[0]].inner.const and self._types[self._arrays[2]].inner.const
            )
            letters = ("mn", "mk", "kn") if written_first else ("mk", "kn", "mn")
            return {
                name: [by_letter[it] for it in two] for name, two in zip(self._arrays, letters, strict=True)
            }
        sizes = self._sizes
        if len(sizes) == 1 and (self._uses("y") or re.search(rf"\*\s*{sizes[0]}\s*\+", self._body)):
            self._guess.sizes[sizes[0]] = self._guess.sizes[sizes[0]].replace(str(_NOMINAL[1]), "1024")
            return dict.fromkeys(self._arrays, sizes * 2)
        return {
            name: sizes[-1:] if _PER_COLUMN.match(name) else (self._is_per_row(name) and sizes[:-1]) or sizes
            for name in self._arrays
        }

    def _is_per_row(self, array: str) -> bool:
        rows = {"blockIdx.x", *re.findall(r"(\w+)\s*=\s*blockIdx\.x\s*[;,]", self._body)}
        uses = re.findall(rf"\b{array}\b(?:\[([^]]*)\])?", self._body.partition("{")[2])
        return bool(_PER_ROW.match(array) or (uses and rows.issuperset(uses)))

    def _tensor(self, name: str, target: Type, shape: list[str]) -> str:
        dtype = "float32" if target.kind == "void" else target.element()
        if not dtype:
            raise Unguessable(f"{name} points to {target.name}, which is no array of one kind of number")
        if not target.const:
            self._guess.changed.append(name)
        if target.kind in ("struct", "array"):
            shape = [*shape, str(len(target.leaves()))]
        listed = ", ".join(shape)
        if dtype == "bool":
            return f"torch.rand({listed}) < 0.5"
        if "float8" in dtype:
            return f"torch.randn({listed}).to(torch.{dtype})"
        if "float" in dtype:
            return f"torch.randn({listed}{'' if dtype == 'float32' else f', dtype=torch.{dtype}'})"
        dtype = dtype if dtype == "uint8" else dtype.removeprefix("u")
        limit = "100" if dtype in ("int8", "uint8", "int16") else self._sizes[-1]
        self._guess.remarks.append(f"{name} holds numbers below {limit}")
        return f"warpcheck.indices(({listed},), {limit}, dtype=torch.{dtype})"

    def _fixed(self, name: str, of: Type, shapes: dict[str, list[str]]) -> str:
        lower = name.lower()
        if of.kind == "enum" and of.enumerators:
            value = f'"{of.enumerators[0][0]}"'
        elif of.dtype == "bool":
            value = "False"
        elif not _is_integer(of):
            raise Unguessable(f"nothing suggests a value for {name}, which is a {of.name}")
        elif _STRIDE.search(lower):
            shape = next((it for array, it in shapes.items() if lower == f"ld{array.lower()}"), self._sizes)
            value = shape[-1] if len(shape) > 1 else "1"
        else:
            value = str(_BLOCK) if _THREADS.search(lower) else "0" if re.search("offset|pad", lower) else "1"
        self._guess.remarks.append(f"{name} is {value}")
        return value

    def _uses(self, axis: str) -> bool:
        return bool(re.search(rf"(blockIdx|threadIdx)\.{axis}", self._body))

    def _factor(self, axis: str) -> str | None:
        """What the block's index is multiplied by."""
        index, other = rf"blockIdx\.{axis}", r"(?:\(\w+\)\s*|[\w<>]+[({])?([\w.]+)"
        found = re.search(rf"{index}[)}}]?\s*\*\s*{other}", self._body) or re.search(
            rf"([\w.]+)[)}}]?\s*\*\s*(?:\(\w+\)\s*)?{index}", self._body
        )
        return found[1] if found else None

    def _threads(self, axis: str, usual: int) -> int:
        name = self._factor(axis) or ""
        return (
            text.constant(self._constants.get(name, name), self._function.file) or usual
            if name.isidentifier() or name.isdigit()
            else usual
        )

    def _launch(self) -> str:
        sizes, remarks = self._sizes, self._guess.remarks
        total = " * ".join(sizes)
        if "blockIdx" not in self._body and "threadIdx" in self._body:
            grid, block, threads = "1", str(_BLOCK), _BLOCK
            remarks.append(f"one block of {_BLOCK} threads does all the work")
        elif self._uses("y"):
            grid, block, threads = self._tiles()
        elif len(sizes) > 1 and self._factor("x") in (None, *sizes):
            grid, block, threads = " * ".join(sizes[:-1]), str(_BLOCK), _BLOCK
            remarks.append(f"a block of {_BLOCK} threads takes each row of {sizes[-1]} elements")
        else:
            threads = self._threads("x", _BLOCK)
            grid, block = _blocks(total, threads), str(threads)
            remarks.append(f"a thread takes each element, in blocks of {threads}")
        if not re.search(r"extern\s+__shared__", self._body):
            return f"[{grid}, {block}]"
        remarks.append("each thread needs 8 bytes of dynamic shared memory")
        return f"[{grid}, {block}, {8 * threads}]"

    def _tiles(self) -> tuple[str, str, int]:
        by_letter = {name.lower(): name for name in self._sizes}
        rows, columns = (
            [by_letter["m"], by_letter["n"]] if set(by_letter) == set("mnk") else self._sizes * 2
        )[-2:]
        # The size that bounds an index of this axis, as in `row = blockIdx.x * ...; if (row < M)`.
        for index in re.findall(r"(\w+)\s*=[^;,]*blockIdx\.x", self._body):
            if re.search(rf"\b{index}\s*(<|>=)\s*{rows}\b", self._body):
                rows, columns = columns, rows
                break
        x, y = self._threads("x", _TILE), self._threads("y", _TILE)
        x, y = (x, y) if x * y <= 1024 else (_TILE, _TILE)
        if self._guess.sizes[rows].isdigit():
            self._guess.sizes[rows] = f"size({self._guess.sizes[rows]}, max={65535 * y})"
        self._guess.remarks.append(f"a thread takes each element, with x along {columns} and y along {rows}")
        return f"({_blocks(columns, x)}, {_blocks(rows, y)})", f"({x}, {y})", x * y
