"""`warpcheck.load` and `warpcheck init`. WARPCHECK names the program, and WARPCHECK_PYTHON has PyTorch."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from warpcheck._native import compile_commands

ROOT = Path(__file__).resolve().parent.parent


class InAFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def expect(self, code, *command):
        run = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.assertEqual(run.returncode, code, run.stdout)
        return run.stdout

    def warpcheck(self, code, *words):
        return self.expect(code, os.environ["WARPCHECK"], *words)


class Describing(InAFolder):
    def test_a_file_that_only_loads_imports_no_pytorch_and_builds_nothing(self):
        script = (
            "import sys, warpcheck; warpcheck.load('absent.cu')['k<1>'][1, 1]; print('torch' in sys.modules)"
        )
        self.assertEqual(self.expect(0, sys.executable, "-B", "-c", script), "False\n")

    def test_cmakes_command_gives_its_flags_with_absolute_paths(self):
        source, header = self.write("src/a b.cu", ""), self.write("src/deep/k.cuh", "")
        self.write("build/includes.rsp", '-I../src -isystem "../src/deep"')
        command = (
            "ccache /opt/nvcc -DN=4 --options-file includes.rsp -MD -MT a.o -x cu -c '../src/a b.cu' -o a.o"
        )
        entries = [
            {"directory": str(self.folder), "file": "src/deep/k.cpp", "arguments": ["g++", "-DOTHER"]},
            {"directory": str(self.folder / "build"), "file": "../src/a b.cu", "command": command},
        ]
        database = self.write("build/compile_commands.json", "\ufeff" + json.dumps(entries))
        wanted = ["-DN=4", "-I", f"{database.parent}/../src", "-isystem", f"{database.parent}/../src/deep"]
        self.assertEqual(compile_commands.find(source), wanted)
        self.assertEqual(compile_commands.find(header), [])
        self.assertEqual(compile_commands.read(database.parent, header), wanted)
        with self.assertRaisesRegex(TypeError, "no command of nvcc's for"):
            compile_commands.read(database, self.folder / "other.cu")


class Signatures(InAFolder):
    def test_each_kind_is_called_and_each_mistake_names_its_parameter(self):
        printed = self.warpcheck(0, "run", ROOT / "runner/pytorch/test_files/load/calls.py")
        self.assertIn("no fault in 13 launches", printed)


class Drafts(InAFolder):
    def draft(self, source):
        (self.folder / "specs").mkdir()
        with open(spec := self.folder / "specs/spec.py", "w") as output:
            subprocess.run([os.environ["WARPCHECK"], "init", source], stdout=output, check=True)
        return spec

    def check(self, code, spec, domains="shapes,empty"):
        options = ["--backend", "cpu", "--seed", "1", "--cases", "20", "--domains", domains]
        return self.warpcheck(code, "check", spec, *options)


class FromInitToAVerdict(Drafts):
    def test_a_bare_kernel_needs_one_edited_line_and_each_fault_has_its_own(self):
        spec = self.draft(ROOT / "examples/saxpy.cu")
        right = spec.read_text().replace("reference=None,", "reference=lambda n, a, x, y: y.add_(a * x),")
        line = right.count("\n")
        spec.write_text(right)
        self.check(0, spec)
        spec.write_text(right.replace(', layouts="contiguous"', ""))
        self.assertRegex(self.check(1, spec, "layout"), "(?s)layout FAULT.*Any layout is tried")
        spec.write_text(right.replace("256](n,", "256 if n % 2 else 2048](n + 1,"))
        printed = self.check(1, spec, "shapes")
        self.assertIn("saxpy.cu:4: out-of-bounds", printed)
        self.assertIn(f"spec.py:{line}: launch-error", printed)
        spec.write_text(right.replace("256](n, a, x, y", "256](n, x, a, y"))
        self.assertRegex(self.check(2, spec), f"spec.py:{line}: unusable: .* a takes a number, not a tensor")


class Guesses(Drafts):
    def test_the_drafts_of_usual_kernels_raise_no_alarm(self):
        printed = self.check(0, self.draft(ROOT / "runner/pytorch/test_files/load/usual_kernels.cu"))
        self.assertIn("6 checks: 6 pass", printed)


class WithoutWarpcheck(InAFolder):
    def test_nvcc_builds_it_under_any_path(self):
        self.write("é $x/include/two.h", "constexpr int two = 2;")
        self.write(
            "é $x/ü.cuh",
            '\ufeff#include "two.h"\r\ntemplate <int N> int times(int x) { return x * N * two; }',
        )
        script = 'import warpcheck\nprint(warpcheck.load("ü.cuh", include_dirs=["include"])["times<3>"](7))'
        self.assertEqual(
            self.expect(0, os.environ["WARPCHECK_PYTHON"], "-B", self.write("é $x/s.py", script)), "42\n"
        )


if __name__ == "__main__":
    unittest.main()
