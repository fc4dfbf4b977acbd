"""Mutates the shipped kernels and the mended specimens, and fails if the share killed has dropped."""

import argparse
import json
import re
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

Mutant = dict[str, Any]


@dataclass(frozen=True)
class Group:
    name: str
    patterns: list[str]
    limit: int  # Mutants of each file.
    # Floors, in percent. The raw one holds even if a reason were to excuse too much.
    least_score: float
    least_raw: float
    kinds: str = ""  # As --kinds takes them.
    needs: str = ""  # What a file's text has, if it has such mutants.
    apart: bool = False  # Left out of the total, which is a random sample of the operators' kernels.
    reasons: str = "equivalents.txt"
    seed: int | None = None  # For all of its files.


SPECIMENS = "corpus/specimens/*/mended.cu"
SHIPPED = "kernels/[st]*/*.cu"
GROUPS = [
    Group("Mended specimens", [SPECIMENS], 30, 99, 87),
    Group("Shipped kernels", [SHIPPED], 80, 97, 76),
    Group("Problems", ["corpus/problems/*.py"], 30, 97, 85, apart=True, reasons="problems.txt", seed=22),
    # A random sample holds few of these.
    Group(
        "Synchronisation",
        [SPECIMENS, SHIPPED, "corpus/right/*.cu"],
        20,
        99,
        85,
        kinds="barrier,fence,atomic",
        apart=True,
        needs=r"(__sync\w+|__threadfence\w*|cudaGridDependencySynchronize|atomic[A-Z]\w*)\(",
    ),
]


def distinct_files(group: Group) -> list[Path]:
    """Leaves out a file whose kernels an earlier one has: many specimens differ in their host code alone."""
    by_kernels: dict[str, Path] = {}
    for file in sorted(file for pattern in group.patterns for file in ROOT.glob(pattern)):
        kernels = re.sub(r"//.*|\s", "", file.read_text().partition('extern "C"')[0])
        if re.search(group.needs, kernels):
            by_kernels.setdefault(kernels, file)
    return list(by_kernels.values())


def mutate(group: Group, file: Path, options: argparse.Namespace) -> dict[str, Any]:
    name = file.parent.name if file.stem == "mended" else file.stem
    out = options.out.resolve() / group.name.split()[0].lower()
    report = out / f"{name}.json"
    # Many specimens share most of their code, and one seed would choose the same mutants in each.
    seed = 1000 * options.sample + (group.seed or zlib.crc32(name.encode()) % 1000)
    command = [str(options.warpcheck.resolve()), "mutate", str(file.relative_to(ROOT))]
    command += ["--limit", str(group.limit), "--seed", str(seed), "-j", str(options.jobs)]
    command += ["--json", str(report), "--out", str(out), "--equivalents", str(HERE / group.reasons)]
    if group.kinds:
        command += ["--kinds", group.kinds]
    # For a reason that holds in this file, at a line that others have too.
    if (own := HERE / f"{name}.txt").exists():
        command += ["--equivalents", str(own)]
    if subprocess.run(command, cwd=ROOT, check=False).returncode != 0:
        sys.exit(f"{file} could not be mutated")
    result: dict[str, Any] = json.loads(report.read_text())
    return result


def count(mutants: list[Mutant], field: str) -> int:
    return sum(bool(mutant[field]) for mutant in mutants)


def shares(mutants: list[Mutant], field: str = "killed_by") -> tuple[float, float]:
    """In percent: of all the mutants, and of those that are not equivalent."""
    others = [mutant for mutant in mutants if not mutant["equivalent"]]
    return 100 * count(mutants, field) / len(mutants), 100 * count(others, field) / max(len(others), 1)


def print_table(mutants: list[Mutant], key: Callable[[Mutant], str]) -> None:
    print(
        "\n| | Tried | Killed | Equivalent | Survived | Raw | Score | `allclose`, raw | `allclose`, score |"
    )
    print("|---" * 9 + "|")
    for name in sorted({key(mutant) for mutant in mutants}):
        some = [mutant for mutant in mutants if key(mutant) == name]
        killed, equivalent = count(some, "killed_by"), count(some, "equivalent")
        counts = [len(some), killed, equivalent, len(some) - killed - equivalent]
        percents = [f"{share:.1f}%" for share in (*shares(some), *shares(some, "killed_by_allclose"))]
        print("|", " | ".join(map(str, [name, *counts, *percents])), "|")


def summarise(mutants: list[Mutant]) -> None:
    print_table(mutants, lambda _: "All")
    print_table(mutants, lambda mutant: str(mutant["part"]))
    print_table(mutants, lambda mutant: str(mutant["kind"]))
    for field in ("killed_by", "domain"):
        counts = Counter(mutant[field] for mutant in mutants if mutant[field])
        print(f"\n{field}:", ", ".join(f"{word} {number}" for word, number in counts.most_common()))


def complaints(group: Group, mutants: list[Mutant], *, floors: bool) -> list[str]:
    raw, score = shares(mutants)
    found = [
        f"{mutant['file']}:{mutant['line']}: a mutant with a proof of equivalence was killed"
        for mutant in mutants
        if mutant["proved"] and mutant["killed_by"]
    ]
    if floors and score < group.least_score:
        found.append(f"{group.name}: the score is {score:.1f}%, under {group.least_score}%")
    if floors and raw < group.least_raw:
        found.append(f"{group.name}: the raw share is {raw:.1f}%, under {group.least_raw}%")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpcheck", type=Path, default=ROOT / "build/bin/warpcheck")
    parser.add_argument("--out", type=Path, default=ROOT / "build/mutation", help="for each file's report")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument(
        "--sample", type=int, default=0, help="another random sample, whose survivors may lack their reasons"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="the groups that have it in their names")
    options = parser.parse_args()
    groups = [group for group in GROUPS if options.only.lower() in group.name.lower()]
    if not groups:
        parser.error("--only matches none of: " + ", ".join(group.name for group in GROUPS))
    everything: list[Mutant] = []
    failures: list[str] = []
    for group in groups:
        reports = [mutate(group, file, options) for file in distinct_files(group)]
        mutants = [
            mutant | {"part": Path(report["file"]).stem if group.patterns == [SHIPPED] else group.name}
            for report in reports
            for mutant in report["mutants"]
        ]
        print(
            f"\n{group.name}: {len(mutants)} of {sum(report['possible'] for report in reports)} mutants\n",
            flush=True,
        )
        if group.apart:
            summarise(mutants)
        else:
            everything += mutants
        failures += complaints(group, mutants, floors=options.sample == 0)
    if everything:
        print("\nThe random samples")
        summarise(everything)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
