"""Chooses the functions that get a spec, and writes the file."""

from __future__ import annotations

import json
import keyword
import os
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from warpcheck._native import library
from warpcheck._native.image import Image, plain_name
from warpcheck._native.program import Program
from warpcheck._native.signatures import Function
from warpcheck._native.tools import BuildError

from ..harness import session
from ..harness.session import LoadError
from . import guesses, text
from .call_graph import CallGraph
from .guesses import Guess, Unguessable

_WIDTH = 110


class _Subject(NamedTuple):
    function: Function
    is_kernel: bool
    constants: dict[str, str]  # The guessed arguments of a template.


def write(output: str, home: str, sources: list[str], flags: list[str]) -> None:
    """The spec is to lie in the folder `home`. The other paths are relative to the current one."""
    flags = library.anchored(flags, Path.cwd())
    program = library.Library([library.beside(Path.cwd(), it) for it in sources], flags, None)._program
    subjects, remarks = _subjects(program, [os.path.realpath(it) for it in sources])
    specs, names = [], {"library", "size", "torch", "warpcheck"}
    for subject in subjects:
        try:
            guess = guesses.guess(subject.function, is_kernel=subject.is_kernel, constants=subject.constants)
            specs.append(_spec(subject, guess, _unique(subject.function.name, names)))
        except Unguessable as reason:
            remarks.append(f"{subject.function.name} has no spec, as {reason}.")
    if not specs:
        why = " ".join(remarks) or "It defines no kernel."
        session.fail(LoadError(f"no spec can be drafted. {why} docs/load.md shows how to write one"))
    arguments = [_literal(os.path.relpath(it, home)) for it in sources]
    if flags:
        relative = [
            _literal(re.sub(r"^(-[IL])?(/.*)", lambda it: f"{it[1] or ''}{os.path.relpath(it[2], home)}", it))
            for it in flags
        ]
        arguments.append(f"flags=[{', '.join(relative)}]")
    head = [
        '"""Drafted by `warpcheck init`. With reference=None, only memory, races and launches are judged."""',
        "",
        "import torch",
        "",
        "import warpcheck",
        *["from warpcheck import size"] * any("=size(" in it for it in specs),
        "",
        f"library = warpcheck.load({', '.join(arguments)})",
        *["", *map(_comment, remarks)] * bool(remarks),
    ]
    Path(output).write_text(
        "\n\n\n".join(["\n".join(head), *specs]) + "\n", errors="backslashreplace", encoding="utf-8"
    )


def _subjects(program: Program, sources: list[str]) -> tuple[list[_Subject], list[str]]:
    """A launcher knows its kernels' grids, so those get no guess of ours."""
    image = program.image
    graph = CallGraph(image.path)
    kernels = {it.offset: it for it in image.functions if image.is_kernel(it)}
    subjects, remarks = [], []
    launched: dict[int, str] = {}
    for function in image.functions:
        reached = graph.reached(function.offset)
        if _is_launcher(function, image, reached) and kernels.keys() & reached.keys():
            subjects.append(_Subject(function, False, {}))
            launched |= {offset: kernels[offset].name for offset in kernels.keys() & reached.keys()}
    subjects += [
        _Subject(image.with_names(it), True, {}) for it in kernels.values() if it.offset not in launched
    ]
    if launched:
        remarks.append(
            f"Checked through their launchers: {', '.join(sorted(set(map(plain_name, launched.values()))))}."
        )
    if unset := [
        it.name
        for it in image.variables.values()
        if image.is_on_device(it) or (it.type.target and it.type.target.element())
    ]:
        remarks.append(f"Nothing here sets {', '.join(unset)}. A spec can, as in: library.{unset[0]} = ...")
    for source in sources:
        for name, constants in text.kernel_templates(source).items():
            if name in (plain_name(it.name) for it in kernels.values()):
                continue
            instance = f"{name}<{', '.join(constants.values())}>"
            try:
                subjects += [_Subject(it, True, constants) for it in program.instance(instance)[1]]
            except BuildError as error:
                remarks.append(f"The template {name} has no spec, as {instance} {error}.")
    return subjects, remarks


def _is_launcher(function: Function, image: Image, reached: dict[int, str]) -> bool:
    """One that allocates and copies takes the host's arrays."""
    takes_hosts = all(any(name in it for it in reached.values()) for name in ("cudaMalloc", "cudaMemcpy"))
    takes_arrays = any(it.type.kind == "pointer" and not it.type.is_stream for it in function.parameters)
    return takes_arrays and not (image.is_kernel(function) or function.name == "main" or takes_hosts)


def _spec(subject: _Subject, guess: Guess, name: str) -> str:
    function, parameters = subject.function, ", ".join(guess.inputs)
    remarks = [f"{key} is {value}" for key, value in subject.constants.items()] + guess.remarks
    is_plain = all(it.isidentifier() and not keyword.iskeyword(it) for it in function.name.split("::"))
    callee = (
        f"library.{function.name.replace('::', '.')}" if is_plain else f"library[{_literal(function.name)}]"
    )
    changed = guess.changed[-1:] or ["the_output"]
    lines = [
        _comment(f"{'__global__ ' * subject.is_kernel}{function.result.name} {function}"),
        "# Correct these guesses first. A wrong one gives findings that are not the kernel's fault:",
        *(_comment(f"- {it}", "#   ") for it in remarks),
        f"def {name}_inputs({', '.join(f'{key}={value}' for key, value in guess.sizes.items())}):",
        *(f"    {key} = {value}" for key, value in guess.inputs.items() if key != value),
        f"    return {parameters}{',' * (len(guess.inputs) == 1)}",
        "",
        "",
        f"# The reference changes what the call changes: lambda {parameters}: {changed[0]}.copy_(...)",
        f'@warpcheck.spec({name}_inputs, reference=None, layouts="contiguous")',
        f"def {name}({parameters}):",
        f"    {callee}{guess.launch}({', '.join(guess.passed)})",
    ]
    return "\n".join(lines)


def _unique(name: str, taken: set[str]) -> str:
    stem = name = re.sub(r"\W+", "_", name).strip("_")
    number = 1
    while name in taken or keyword.iskeyword(name):
        name = f"{stem}_{(number := number + 1)}"
    taken |= {name, f"{name}_inputs"}
    return name


def _literal(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _comment(words: str, indent: str = "# ") -> str:
    return textwrap.fill(words, _WIDTH, initial_indent="# ", subsequent_indent=indent)
