"""Runs clang-tidy on every source of a build: tidy.py CLANG_TIDY BUILD JOBS.

Most of its time goes into parsing the same headers, so the sources of a component are read together. A file
that does not compile in its batch, because another uses one of its names, is run again alone.
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

LARGEST_BATCH = 24
# A name that a line declares at the left margin. It only has to catch most.
DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class|enum|using) (\w+)\b(?!::)|[\w[][^(={\n]*?[ *&](\w+) ?[({=;])",
    re.MULTILINE,
)
OPENED = re.compile(r"^using namespace \S+", re.MULTILINE)


@dataclass
class Batch:
    component: str
    flags: dict[str, None] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_of(command: str) -> list[str]:
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std"))]


@cache
def header_types(folder: str) -> set[str]:
    return {
        kind for path in Path(folder).rglob("*.h") for kind, _ in DECLARED.findall(path.read_text()) if kind
    }


def make_batches(build: Path) -> list[Batch]:
    batches: list[Batch] = []
    entries = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    for source, entry in sorted(entries.items()):
        if Path(source).is_relative_to(build):
            continue
        text = Path(source).read_text()
        top = Path(source).relative_to(Path.cwd()).parts[0]
        component = top + "".join(OPENED.findall(text)) + ("tests" if source.endswith("_test.cpp") else "")
        declared = DECLARED.findall(text)
        names = {kind or other for kind, other in declared} - {"warpcheck"}
        if any(kind in header_types(top) for kind, _ in declared):
            component = source  # Its own type would hide a header's from the others.
        for batch in batches:
            if (
                batch.component == component
                and len(batch.sources) < LARGEST_BATCH
                and not batch.names & names
            ):
                break
        else:
            batch = Batch(component)
            batches.append(batch)
        batch.sources.append(source)
        batch.names |= names
        batch.flags |= dict.fromkeys(flags_of(entry["command"]))
    return sorted(batches, key=lambda batch: -len(batch.sources))


def check(clang_tidy: str, unit: Path, batch: Batch) -> str:
    """Returns the complaints."""

    def run(source: str) -> str:
        command = [clang_tidy, "--quiet", "--config-file=.clang-tidy", source, "--", *batch.flags]
        result = subprocess.run(command, capture_output=True, text=True)
        return "" if result.returncode == 0 else result.stdout or f"{source}: {result.stderr}\n"

    together = batch.sources
    complaints = ""
    while len(together) > 1:
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in together))
        found = run(str(unit))
        if "clang-diagnostic-error" not in found:
            return complaints + found
        broken = set(re.findall(r"^(\S+?):\d+:\d+: error: .*clang-diagnostic-error", found, re.MULTILINE))
        alone = [source for source in together if source in broken] or together
        print("Slower, alone, because they clash with others:", *alone, flush=True)
        complaints += "".join(map(run, alone))
        together = [source for source in together if source not in alone]
    return complaints + "".join(map(run, together))


def main() -> int:
    clang_tidy, build, jobs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    batches = make_batches(build)
    with ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(check, clang_tidy, folder / f"{n}.cpp", batch) for n, batch in enumerate(batches)]
    complaints = "".join(run.result() for run in runs)
    print(complaints, end="")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
