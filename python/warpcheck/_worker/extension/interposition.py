"""Binds the symbols of an extension with PyTorch's own headers to the shim, when it is linked.

The headers stay as they are. The host's code is not optimised, so it calls even an inline function such as
is_cuda() by its symbol, which is weak and gives way to a definition of ours.

| The symbol | A call of it |
| has a stand-in in shim.cpp | goes there |
| is a typed data_ptr | checks the type as usual, and then goes to the shim for the address |
| calls one of ATen's operators, or unwinds the stack | tells the shim, and goes on as usual |
| is any other of PyTorch's CUDA libraries | ends the call as beyond us, by its name |
"""

from __future__ import annotations

import platform
import re
from collections.abc import Iterable

_STAND_IN = "stand_in__"
_PERSONALITY = "__gxx_personality_v0"
_OF_PYTORCH = re.compile(r"_Z(?:T[IV])?NK?(?=2at|3c10|5torch)|(?=(aoti_)?torch_)")
_OPERATOR = re.compile(r"at::_ops::\w+::call|at::tensor|(aoti_)?torch_call_dispatcher")
_TYPED_POINTER = re.compile(r"at::Tensor(Base)?::(mutable_|const_)?data_ptr")
_LENGTH = re.compile(r"\d+")


def _x86_64(first: str) -> list[str]:
    places = [("movq", f"%{it}") for it in ("rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax")]
    places += [("movups", f"%xmm{number}") for number in range(8)]
    size = 16 * len(places) + 8
    return [
        *(f"subq ${size}, %rsp", f".cfi_adjust_cfa_offset {size}"),
        *(f"{move} {register}, {16 * k}(%rsp)" for k, (move, register) in enumerate(places)),
        f"call {first}",
        *(f"{move} {16 * k}(%rsp), {register}" for k, (move, register) in enumerate(places)),
        *(f"addq ${size}, %rsp", f".cfi_adjust_cfa_offset -{size}"),
    ]


def _aarch64(first: str) -> list[str]:
    places = ["x30", *(f"x{number}" for number in range(9)), *(f"q{number}" for number in range(8))]
    size = 16 * len(places)
    return [
        *(f"sub sp, sp, {size}", f".cfi_adjust_cfa_offset {size}"),
        *(f"str {register}, [sp, {16 * k}]" for k, register in enumerate(places)),
        *(".cfi_rel_offset x30, 0", f"bl {first}"),
        *(f"ldr {register}, [sp, {16 * k}]" for k, register in enumerate(places)),
        *(f"add sp, sp, {size}", f".cfi_adjust_cfa_offset -{size}", ".cfi_restore x30"),
    ]


def _trampoline(symbol: str, target: str, *, first: str = "") -> str:
    """Defines a function that gives its arguments, whatever they are, to `first` and then to `target`."""
    call, jump = {"x86_64": (_x86_64, "jmp"), "aarch64": (_aarch64, "b")}[platform.machine()]
    head = [".text", ".balign 4", f".globl {symbol}", f".hidden {symbol}", f".type {symbol}, %function"]
    body = [f"{symbol}:", ".cfi_startproc", *(call(first) if first else ()), f"{jump} {target}"]
    return '__asm__("' + "\\n".join([*head, *body, ".cfi_endproc"]) + '");'


def _name_of(symbol: str) -> str:
    """The qualified name, without parameters. Nothing unless it is PyTorch's."""
    start = _OF_PYTORCH.match(symbol)
    if start is None or not start[0]:
        return symbol if start else ""
    parts, at = [], start.end()
    while length := _LENGTH.match(symbol, at):
        at = length.end() + int(length[0])
        parts.append(symbol[length.end() : at])
    return "::".join(parts)


def stubs(symbols: Iterable[tuple[str, bool]], shim: set[str]) -> tuple[str, list[str]]:
    """Takes each symbol with whether it is undefined. Gives a C source, and the symbols for --wrap."""
    source, wrapped = ["void warpcheck_lack(const char*);"], []

    def wrap(symbol: str, first: str, target: str) -> None:
        source.append(_trampoline(f"__wrap_{symbol}", target, first=first))
        wrapped.append(symbol)

    for symbol, is_undefined in symbols:
        name = _name_of(symbol)
        if (stand_in := _STAND_IN + name.replace("::", "__")) in shim:
            source.append(_trampoline(symbol, stand_in))
        elif not is_undefined:
            continue
        elif symbol == _PERSONALITY:
            wrap(symbol, "warpcheck_before_unwinding", f"__real_{symbol}")
        elif _OPERATOR.fullmatch(name):
            wrap(symbol, "warpcheck_before_operator", f"__real_{symbol}")
        elif _TYPED_POINTER.fullmatch(name):
            wrap(symbol, f"__real_{symbol}", "warpcheck_typed_data_ptr")
        elif "cuda" in name.lower():
            source.append(f'void {symbol}(void) {{ warpcheck_lack("{name}"); }}')
    return "\n".join(source) + "\n", wrapped
