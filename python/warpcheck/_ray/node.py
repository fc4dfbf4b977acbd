"""Checks some files on a node. Ray ships this module by value, so it imports nothing of warpcheck's."""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Sent(NamedTuple):
    path: str  # On the driver's machine.
    contents: bytes


class Lost(Exception):
    """The check was ended from outside, so another try may succeed."""


def check(solutions: list[Sent], problem: Sent | None, options: str, version: str) -> list[Json]:
    """For each, its results with the texts of their cases, or a `failure` that any file would meet here."""
    search = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    program = shutil.which("warpcheck", path=search)
    node = f"the node {os.uname().nodename}"
    if program is None:
        return [{"failure": f"{node} has no warpcheck beside its Python or on its PATH"}] * len(solutions)
    if (found := _version_of(program)) != version:
        return [{"failure": f"{node} has warpcheck {found}, and this is {version}"}] * len(solutions)
    with tempfile.TemporaryDirectory(prefix="warpcheck-") as folder:
        paths = {_place(folder, f"solution{k}", it): it.path for k, it in enumerate(solutions)}
        lines: dict[str, list[bytes]] = {name: [] for name in paths}
        words = [program, "check", *paths, "--jsonl", "-", "--jobs", "1"]
        if problem is not None:
            words += ["--ref", name := _place(folder, "problem", problem)]
            paths[name] = problem.path
        done = subprocess.run(
            [*words, *shlex.split(options)], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        complaint = done.stderr.decode(errors="replace").strip().rpartition("warpcheck: ")[2]
        if done.returncode == 2 and not done.stdout:
            return [{"failure": f"{node}: {complaint}"}] * len(solutions)
        for line in done.stdout.splitlines() if done.returncode in range(4) else ():
            lines[json.loads(line)["file"]].append(line)
        if not all(lines.values()):
            raise Lost(f"warpcheck ended with status {done.returncode} on {node}: {complaint[-200:]}")
        return [_answer(folder, paths, it) for it in lines.values()]


def _answer(folder: str, paths: dict[str, str], lines: list[bytes]) -> Json:
    results = [json.loads(line, object_hook=functools.partial(_with_paths, paths)) for line in lines]
    saved = {it["case"] for result in results for it in result["findings"] if it.get("case")}
    return {"results": results, "cases": {it: Path(folder, it).read_text("utf-8") for it in saved}}


def _version_of(program: str) -> str:
    printed = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return printed.strip().rpartition(" ")[2]


def _place(folder: str, role: str, sent: Sent) -> str:
    """It keeps its name, which tells its kind and names the problem."""
    name = os.path.join(role, os.path.basename(sent.path))
    Path(folder, role).mkdir()
    Path(folder, name).write_bytes(sent.contents)
    return name


def _with_paths(paths: dict[str, str], entry: Json) -> Json:
    return entry | {key: paths[entry[key]] for key in ("file", "source") if entry.get(key) in paths}
