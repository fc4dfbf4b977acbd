"""The flags with which a project compiles a source, from its compile_commands.json."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .tools import Mistake

_NAME = "compile_commands.json"
_OPTIONS_FILE = ("--options-file", "-optf")
_PATHS = ("-I", "-isystem", "-include", "--include-path", "--system-include", "--pre-include")
# These say what to make, and not how. The second take a value.
_DROPPED = ("-c", "-MD", "-MMD", "-MP", "-ptx", "-cubin", "-fatbin")
_DROPPED_WITH_VALUE = ("-o", "-x", "-MT", "-MF", "-MQ")


def find(source: Path) -> list[str]:
    """From a database that lists the source, in a folder above it or in that folder's `build`."""
    for folder in source.parents:
        for database in (folder / _NAME, folder / "build" / _NAME):
            if database.is_file() and (entry := _entries(database).get(source.resolve())):
                return _flags(entry)
    return []


def read(database: Path, source: Path) -> list[str]:
    """A header is compiled as the nearest CUDA source is."""
    database = database / _NAME if database.is_dir() else database
    entries, real = _entries(database), source.resolve()
    if real not in entries and (source.suffix == ".cu" or not entries):
        raise Mistake(f"{database} has no command of nvcc's for {source}")
    nearest = max(
        entries, key=lambda it: (it == real, len(os.path.commonpath([it, real])), it.stem == real.stem)
    )
    return _flags(entries[nearest])


def _entries(database: Path) -> dict[Path, Any]:
    """Those that run nvcc."""
    try:
        return {
            Path(entry["directory"], entry["file"]).resolve(): entry
            for entry in reversed(json.loads(database.read_bytes()))
            if "nvcc" in (entry.get("command") or " ".join(entry["arguments"]))
        }
    except OSError as error:
        raise Mistake(f"cannot read {database}: {error.strerror}") from None
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Mistake(f"{database} is no compilation database: {error!r}") from None


def _flags(entry: Any) -> list[str]:
    folder = Path(entry["directory"])
    words = entry.get("arguments") or shlex.split(entry["command"])
    # A launcher such as ccache may come first.
    start = next(k for k, word in enumerate(words) if "nvcc" in word) + 1
    source = (folder / entry["file"]).resolve()
    return [it for it in _expanded(iter(words[start:]), folder) if (folder / it).resolve() != source]


def _expanded(words: Iterator[str], folder: Path) -> Iterator[str]:
    """With no file of options left, and with every path absolute."""
    for word in words:
        option, _, value = word.partition("=")
        if word.startswith("-I") and option != "-I":
            option, value = "-I", word[2:]
        if option in _OPTIONS_FILE:
            file = folder / (value or next(words, ""))
            try:
                yield from _expanded(iter(shlex.split(file.read_text())), folder)
            except OSError as error:
                raise Mistake(f"cannot read {file}, which {_NAME} names: {error.strerror}") from None
        elif option in _PATHS:
            path = value or next(words, "")
            # A header to include first may be on the search path.
            yield from (option, str(folder / path) if (folder / path).exists() else path)
        elif word in _DROPPED_WITH_VALUE:
            next(words, "")
        elif word not in _DROPPED:
            yield word
