"""The manual's commands, typed into a shell as they stand but for options that shorten them."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

SOLUTION = (ROOT / "examples/scale.py").read_text()
PROBLEM = """
import torch

rows = 64
cols = 32

class Model(torch.nn.Module):
    def forward(self, a, s):
        return a * s

def get_inputs():
    return [torch.rand(rows, cols), 3.14]

def get_init_inputs():
    return []
"""
PROGRAM = """
__global__ void fill(int* v) { v[threadIdx.x] = 1; }
int main() {
  int* v;
  cudaMalloc(&v, 16);
  fill<<<1, 4>>>(v);
  return cudaFree(v);
}
"""
# What a reader has under the names that the manual gives to files of their own.
READERS_FILES = {
    "scale.cu": (ROOT / "examples/scale.cu").read_text(),
    "kernel.cu": (ROOT / "cli/test_files/scale.cu").read_text(),
    "loss.cu": (ROOT / "corpus/specimens/constant_loss/faulty.cu").read_text(),
    "extension.cu": (ROOT / "runner/pytorch/test_files/scale_extension.cu").read_text(),
    "main.cu": PROGRAM,
    "script.py": SOLUTION + "ModelNew()(torch.ones(4, device='cuda'), 2.0)\n",
    "util.cpp": "int unused() { return 0; }\n",
    "solution.py": SOLUTION,
    "problem.py": PROBLEM,
    "both.py": SOLUTION + PROBLEM,
    "runs/level_1_problem_5_sample_0.py": SOLUTION,
    "pairs.jsonl": json.dumps({"problem_text": PROBLEM, "solution_text": SOLUTION}),
    "KernelBench/level1/5_Matrix_scalar_multiplication.py": PROBLEM,
}

FEW_CASES = {"--cases": "16", "--seed": "1", "--domains": "shapes,layout"}
SHORTER = {"check": FEW_CASES, "fuzz": {**FEW_CASES, "-j": "1"}, "mutate": {"--limit": "1", "--seed": "1"}}


def commands_in(page):
    """The lines of its code blocks that start the program, without their prompts and comments."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S):
        if language not in ("sh", "console"):
            continue
        lines = block.replace("\\\n", "").splitlines()
        if any(line.startswith("$ ") for line in lines):
            lines = [line[2:].removeprefix("build/bin/") for line in lines if line.startswith("$ ")]
        yield from (
            line.partition(" #")[0].rstrip() for line in lines if re.search(r"(^|&& )warpcheck ", line)
        )


def shortened(command):
    words = shlex.split(command)
    options = SHORTER.get(words[1], {})
    head, dashes, rest = command.partition(" -- ")
    return (
        head
        + "".join(f" {name} {value}" for name, value in options.items() if name not in words)
        + dashes
        + rest
    )


def furnish(folder, commands):
    """Only with scale.cu and the files that these commands name, since *.cu would take the others too."""
    named = {"scale.cu"} | {word.split("/")[0] for command in commands for word in shlex.split(command)}
    for name, text in READERS_FILES.items():
        path = folder / name
        path.unlink(missing_ok=True)
        if name.split("/")[0] in named:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


class Manual(unittest.TestCase):
    def test_every_command_reaches_a_verdict(self):
        typed = set()
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for part in ("examples", "kernels", "corpus", "runner", "problems"):
                (folder / part).symlink_to(ROOT / part)
            for page in PAGES:
                commands = [command for command in commands_in(page) if command not in typed]
                furnish(folder, commands)
                for command in commands:
                    with self.subTest(page=page.name, command=command):
                        self.type_in(folder, command)
                typed.update(commands)
        self.assertGreaterEqual(len(typed), 25)

    def type_in(self, folder, command):
        path = os.pathsep.join(
            [*(os.path.dirname(os.environ[tool]) for tool in ("WARPCHECK", "NVCC")), os.environ["PATH"]]
        )
        ran = subprocess.run(
            ["bash", "-c", shortened(command)],
            cwd=folder,
            # The manual must not reach a cluster that happens to run here.
            env={**os.environ, "PATH": path, "WARPCHECK_RAY_PYTHON": "/nonexistent"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if re.search(r" bench |--backend gpu", command) and re.search(
            "no GPU was found|a CUDA build of", ran.stdout
        ):
            return
        if " --ray " in command:
            self.assertIn("--ray needs Ray", ran.stdout)
            return
        if "allows no sandbox" in ran.stdout and "--no-sandbox" not in command:
            self.type_in(folder, command + " --no-sandbox")
            return
        faulty = re.search(r" (check|fuzz|replay) .*\b(scale|triu_matmul|loss)\.(cu|py)\b", command)
        self.assertIn(ran.returncode, [1] if faulty and " kernels/" not in command else [0, 1], ran.stdout)
        if ran.returncode == 1:
            self.assertRegex(ran.stdout, ": fault: ")

    def test_every_link_leads_to_a_file_and_a_heading_that_exist(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", without_code(page)):
                with self.subTest(page=page.name, link=f"{target}#{anchor}"):
                    linked = page.parent / target if target else page
                    self.assertTrue(linked.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(linked))

    def test_the_readme_lists_every_page(self):
        readme = PAGES[0].read_text()
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme], [])


def without_code(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", without_code(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


if __name__ == "__main__":
    unittest.main()
