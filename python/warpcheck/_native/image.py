"""The sources, built and loaded. What the compiler has not emitted takes another image, with an addition."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import glue, signatures
from .arguments import aligned
from .platform import Platform, Unit
from .signatures import Contents, Function, Variable
from .tools import BuildError

# Functions must be emitted as they were written, each with its types.
_HOST_FLAGS = ["-Xcompiler", "-O0,-g2,-gdwarf-4,-fno-lto"]
_COMPILER_OPTIONS = ("-ccbin", "--compiler-bindir")
_CUBIN = re.compile(rb"\x7fELF.{14}\xbe\x00", re.DOTALL)  # An ELF header for EM_CUDA.
_Address, _Size = ctypes.c_void_p, ctypes.c_size_t
_SUPPORT: dict[str, tuple[Any, ...]] = {
    "kind": (ctypes.c_int, _Address),
    "base": (_Address,),
    "error_name": (ctypes.c_char_p, ctypes.c_int),
    "last_error": (ctypes.c_int,),
    "allowed_shared": (ctypes.c_int, _Address),
    "allow_shared": (None, _Address, ctypes.c_int),
    "launch": (None, _Address, _Address),
    "device_address": (_Address, _Address),
    "copy": (None, _Address, _Address, _Size, _Address),
}


class Source(NamedTuple):
    path: Path
    flags: tuple[str, ...]


class Addition(NamedTuple):
    source: int  # Which of them it follows.
    text: str
    name: str  # Of the function that it is about.


def plain_name(name: str) -> str:
    """With no namespace and no template arguments."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.rpartition("::")[2].strip()


class Image:
    """Raises BuildError. Files in the platform's folder spare other processes the same work."""

    def __init__(
        self, platform: Platform, sources: Sequence[Source], addition: Addition | None = None
    ) -> None:
        self._platform = platform
        self._sources = sources
        self._addition = addition
        library, contents = self._once("library", self._build)
        self.functions: list[Function] = contents.functions
        self.variables = {(it.name, it.line): it for it in contents.variables}
        try:
            # Calls keep the interpreter's lock, which guards the executor.
            self._library = ctypes.PyDLL(str(library))
        except OSError as error:
            raise BuildError(f"does not load: {error}") from None
        self.path: Path = library
        self._support = {
            name: ctypes.PYFUNCTYPE(*types)((f"warpcheck_{name}", self._library))
            for name, types in _SUPPORT.items()
        }
        self._base: int = self._support["base"]()
        self._kernels = {it.offset for it in self.functions if self._kind(it.offset) == glue.KERNEL}
        self._callable = [it for it in self.functions if not self.is_kernel(it) and _can_be_called(it)]
        self._invokers = (
            ctypes.PyDLL(str(self._once("invokers", self._build_invokers))) if self._callable else None
        )
        self._untouched = {it: self._bytes(it) for it in contents.variables if it.type.holds_opaque()}

    def is_kernel(self, function: Function) -> bool:
        return function.offset in self._kernels

    def addressed(self) -> list[Function]:
        """The function of an addition that glue.address_of has made."""
        address = ctypes.PYFUNCTYPE(_Address)((glue.WANTED, self._library))()
        return [it for it in self.functions if self._base + it.offset == address]

    def with_names(self, function: Function) -> Function:
        """The host's side of a kernel lacks its parameters' names. Finding them takes another compilation."""
        if all(it.name for it in function.parameters) or not self.is_kernel(function):
            return function
        with self._platform.building():
            known = self._once("names", self._read_names)
        names = known.get((plain_name(function.name), function.line), [])
        if len(names) != len(function.parameters):
            return function
        named = [it._replace(name=name) for it, name in zip(function.parameters, names, strict=True)]
        return function._replace(parameters=tuple(named))

    def call(self, function: Function, values: Sequence[bytes]) -> bytes:
        """Gives the result of a host function."""
        if self._invokers is None or function not in self._callable:
            self._platform.lack(f"a way to take {function.result.name} from {function.name}")
        name = f"invoke_{self._callable.index(function)}"
        invoke = ctypes.PYFUNCTYPE(ctypes.c_char_p, _Address, _Address, _Address)((name, self._invokers))
        held, result = [aligned(it) for it in values], aligned(bytes(function.result.size))
        if (thrown := invoke(self._base + function.offset, _addresses(held), result)) is not None:
            self._platform.refuse(f"{function.name} threw: {thrown.decode(errors='replace')}")
        return result.raw

    def allow_shared(self, kernel: Function, size: int) -> None:
        """The kernel may be another image's."""
        for own in filter(self.is_kernel, self.functions):
            if (own.name, own.line) == (kernel.name, kernel.line):
                self._support["allow_shared"](self._base + own.offset, size)

    def launch(self, kernel: Function, values: Sequence[bytes]) -> None:
        """The grid, the block, the shared bytes and the stream come first."""
        held = [aligned(it) for it in values]
        self._platform.launch(self._support["launch"], self._base + kernel.offset, _addresses(held))

    def last_error(self) -> int:
        return int(self._support["last_error"]())

    def error_name(self, error: int) -> str:
        return str(self._support["error_name"](error).decode())

    def is_on_device(self, variable: Variable) -> bool:
        return self._kind(variable.offset) == glue.DEVICE_VARIABLE

    def store(self, variable: Variable, source: int, size: int, stream: int) -> None:
        """Copies bytes into it. Their address may be the device's only if the variable is."""
        address = self._base + variable.offset
        if self._kind(variable.offset) == glue.MANAGED_VARIABLE:
            self._platform.lack(f"a way to set the __managed__ variable {variable.name}")
        if self.is_on_device(variable):
            self._support["copy"](self._support["device_address"](address), source, size, stream)
        else:
            ctypes.memmove(address, source, size)

    def take_state(self, other: Image, stream: int) -> None:
        """Makes this image go on from the state in which calls have left the other."""
        for kernel in filter(other.is_kernel, other.functions):
            if size := other._support["allowed_shared"](other._base + kernel.offset):
                self.allow_shared(kernel, size)
        for identity in sorted(self.variables.keys() & other.variables.keys()):
            own, theirs = self.variables[identity], other.variables[identity]
            start = other._base + theirs.offset
            if other.is_on_device(theirs):
                self.store(own, other._support["device_address"](start), own.type.size, stream)
            elif theirs not in other._untouched:
                self.store(own, start, own.type.size, stream)
            elif other._bytes(theirs) != other._untouched[theirs]:
                self._platform.lack(
                    f"a way to share the variable {own.name} with code that the sources do not compile by "
                    "themselves; give every argument, and instantiate the template in the source"
                )

    def _kind(self, offset: int) -> int:
        return int(self._support["kind"](self._base + offset))

    def _bytes(self, variable: Variable) -> bytes:
        return ctypes.string_at(self._base + variable.offset, variable.type.size)

    def _once(self, step: str, make: Any) -> Any:
        return self._platform.once((step, self._sources, self._addition), make)

    @functools.cached_property
    def _units(self) -> list[Unit]:
        units = []
        for number, (path, flags) in enumerate(self._sources):
            folder = _spellable(path.parent, self._platform)
            text = f'#include "{_spellable(folder / path.name, self._platform)}"\n'
            if self._addition is not None and self._addition.source == number:
                text += f'#line 1 "warpcheck"\n{self._addition.text}\n'
            beside = [] if f'"{folder}/' in text else [f"-I{folder}"]
            own = [_spellable_flag(it, self._platform) for it in flags if not re.fullmatch(r"-O\d", it)]
            units.append((self._platform.write(text, ".cu"), [*own, *beside, *_HOST_FLAGS]))
        return units

    def _compiler_flags(self) -> list[str]:
        flags = ("", *self._sources[0].flags)
        return [
            flag
            for before, flag in zip(flags, flags[1:], strict=False)
            if before in _COMPILER_OPTIONS or flag.startswith((*_COMPILER_OPTIONS, "-allow-unsupported"))
        ]

    def _build(self) -> tuple[Path, Contents]:
        support = (self._platform.write(glue.SUPPORT, ".cu"), self._compiler_flags())
        library = self._platform.link([*self._units, support], glue.LINKER_FLAGS)
        toolkit = tuple(str((self._platform.toolkit() / it).resolve()) for it in ("include", "targets"))
        folders = [it.path.parent for it in self._sources]
        folders += [Path(flag.removeprefix("-I")) for it in self._sources for flag in it.flags]
        roots = tuple(os.path.join(it.resolve(), "") for it in folders if it.is_absolute())
        wanted = plain_name(self._addition.name) if self._addition else None

        @functools.cache
        def is_users(file: str) -> bool:
            real = os.path.realpath(file)
            is_installed = real.startswith(toolkit) or "/site-packages/" in real or ".cudafe1." in real
            return (
                os.path.isabs(file)
                and not is_installed
                and (real.startswith(roots) or file.startswith(roots))
            )

        def is_wanted(name: str, file: str) -> bool:
            return (
                name == glue.WANTED
                or (is_users(file) and not name.startswith("__"))
                or name.partition("<")[0] == wanted
            )

        return library, signatures.read(library, is_wanted)

    def _build_invokers(self) -> Path:
        return self._platform.link([(self._platform.write(glue.invokers(self._callable), ".cpp"), [])], [])

    def _read_names(self) -> dict[tuple[str, int], list[str]]:
        try:
            library = self._platform.link(
                [(file, [*flags, "-G"]) for file, flags in self._units], []
            ).read_bytes()
        except BuildError:
            return {}  # Some code builds only with optimisation, and its parameters go by their numbers.
        cubins = [
            Path(self._platform.write(library[it.start() :], ".cubin")) for it in _CUBIN.finditer(library)
        ]
        return {key: names for cubin in cubins for key, names in signatures.kernel_parameters(cubin).items()}


def _can_be_called(function: Function) -> bool:
    types = [function.result, *(it.type for it in function.parameters)]
    return function.result.trivial and not any(it.holds_opaque() for it in types)


def _addresses(buffers: Sequence[Any]) -> ctypes.Array[ctypes.c_void_p]:
    return (_Address * len(buffers))(*map(ctypes.addressof, buffers))


def _spellable(path: Path, platform: Platform) -> Path:
    """nvcc passes paths through a shell, and ptxas takes only plain ones. Any other gets a link."""
    if re.fullmatch(r"[\w /.+@~=()-]+", str(path), re.ASCII):
        return path
    link = Path(tempfile.mkdtemp(dir=platform.folder), "link")
    link.symlink_to(path)
    return link


def _spellable_flag(flag: str, platform: Platform) -> str:
    path = flag.removeprefix("-I")
    return (
        flag.replace(path, str(_spellable(Path(path), platform)))
        if os.path.isdir(path) and os.path.isabs(path)
        else flag
    )
