"""The debugging information of an ELF file, as binutils' readelf prints it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .tools import binutil

_LINE = re.compile(
    r"^ <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)|^    <\w+>\s+DW_AT_(\w+)\s*: (.*)", re.MULTILINE
)
# What may stand before a value: its form, and where a string lies.
_PREAMBLE = re.compile(r"(?:\([a-z_0-9]+\) )?(?:\([a-z ]*offset: \w+\): )?")
_TABLES = re.compile(
    r"^  Offset:\s+(\w+)$.*?The Directory Table(.*?)The File Name Table(.*?)\n\n", re.MULTILINE | re.DOTALL
)


class Entry:
    """A debugging information entry. It inherits the attributes of the declaration that it completes."""

    __slots__ = ("_attributes", "_entries", "children", "parent", "tag")

    def __init__(self, tag: str, parent: Entry | None, entries: dict[int, Entry]) -> None:
        self.tag = tag
        self.parent = parent
        self.children: list[Entry] = []
        self._attributes: dict[str, str] = {}
        self._entries = entries

    def has_own(self, attribute: str) -> bool:
        return attribute in self._attributes

    def declaration(self) -> Entry:
        for link in ("specification", "abstract_origin"):
            if self.has_own(link) and (earlier := self.entry(link)):
                return earlier.declaration()
        return self

    def text(self, attribute: str) -> str:
        value = self._attributes.get(attribute) or self.declaration()._attributes.get(attribute, "")
        return _PREAMBLE.sub("", value, count=1)

    def number(self, attribute: str, default: int = 0) -> int:
        found = re.match(r"-?(0x)?[\da-f]+\b", self.text(attribute))
        return int(found[0], 0) if found else default

    def entry(self, attribute: str) -> Entry | None:
        value = self._attributes.get(attribute) or self.declaration()._attributes.get(attribute, "")
        found = re.search(r"<(0x\w+)>", value)
        return self._entries[int(found[1], 16)] if found else None

    def each(self, *tags: str) -> list[Entry]:
        return [child for child in self.children if child.tag in tags]

    def walk(self) -> Iterator[Entry]:
        for child in self.children:
            yield child
            yield from child.walk()


def units(file: Path) -> list[Entry]:
    entries: dict[int, Entry] = {}
    found: list[Entry] = []
    path: list[Entry] = []
    for depth, offset, tag, attribute, value in _LINE.findall(_dump("info", file)):
        if attribute:
            path[-1]._attributes[attribute] = value
            continue
        del path[int(depth) :]
        entry = entries[int(offset, 16)] = Entry(tag, path[-1] if path else None, entries)
        (path[-1].children if path else found).append(entry)
        path.append(entry)
    return found


def file_tables(file: Path) -> dict[int, dict[int, str]]:
    """For each unit's `stmt_list`, the paths that its `decl_file` numbers stand for. They are DWARF 4's."""
    tables = {}
    for offset, folders, files in _TABLES.findall(_dump("rawline", file)):
        named = dict(re.findall(r"^  (\d+)\t(.*)", folders, re.MULTILINE))
        rows = re.findall(r"^  (\d+)\t(\d+)\t\w+\t\w+\t(.*)", files, re.MULTILINE)
        tables[int(offset, 0)] = {int(k): os.path.join(named.get(at, ""), name) for k, at, name in rows}
    return tables


def _dump(section: str, file: Path) -> str:
    return binutil("readelf", "--wide", f"--debug-dump={section}", str(file))
