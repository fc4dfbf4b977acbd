"""The program, at $WARPCHECK, on problems, on batches, and on operators that a user defines."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RIGHT = (ROOT / "problems/test_files/rms_norm.py").read_text()
CALL = "return extension.rms_norm(x, self.gamma)"


class InAFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def run_program(self, *words):
        done = subprocess.run(
            [os.environ["WARPCHECK"], *map(str, words)], cwd=self.folder, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    def report(self, *words):
        code, text = self.run_program(*words, "--json", "report.json")
        return code, text, json.loads((self.folder / "report.json").read_text())["files"]

    def expect_unusable(self, words, *parts):
        code, text = self.run_program(*words)
        self.assertEqual(code, 2, text)
        for part in parts:
            self.assertIn(part, text)


class OneFile(InAFolder):
    def test_a_file_that_holds_its_model_passes_in_every_domain(self):
        code, text, (file,) = self.report("check", self.write("both.py", RIGHT), "--cases", 80, "--seed", 1)
        self.assertEqual(code, 0, text)
        self.assertEqual(set(file["domains"].values()), {"pass"}, text)
        self.assertEqual(file["counts"]["nominal"]["compared"], 1, text)
        self.assertIn("estimated", text)

    def test_bad_arguments_name_their_cause(self):
        solution = self.write("k.py", RIGHT)
        self.expect_unusable(["check", solution, "--ref", "gone.py"], "gone.py", "cannot read the problem")
        self.expect_unusable(["check", solution, "--ref", solution, "--op", "scalar_mul"], "not both")
        self.expect_unusable(["check", self.write("k.cu", ""), "--ref", solution], "--entry")
        self.expect_unusable(["check", ".", "--problems", "gone"], "needs a folder")
        self.expect_unusable(["check", ".", "--problems", "."], "holds no file named level_")
        self.expect_unusable(["check", solution, "--shard", "3/2"], "--shard's I")


class Layers(InAFolder):
    RIGHT = (
        (ROOT / "problems/test_files/layers.py")
        .read_text()
        .replace("KERNELS", str(ROOT / "corpus/specs/kernels.cu"))
    )

    def check(self, code, old="", new="", domains="shapes"):
        self.assertIn(old, self.RIGHT)
        file = self.write("k.py", self.RIGHT.replace(old, new))
        found, text, (report,) = self.report("check", file, "--domains", domains, "--cases", 12, "--seed", 1)
        self.assertEqual(found, code, text)
        return text, report

    def test_a_right_solution_passes_at_every_length(self):
        text, _ = self.check(0, domains="nominal,shapes,streams")
        self.assertIn("Sizes varied: get_inputs.length.", text)

    def test_dropout_must_be_pytorchs_and_scale_as_the_problems_does(self):
        self.assertIn("dropout", self.check(3, "self.dropout(kernels", "(kernels")[0])
        _, report = self.check(1, "self.dropout(kernels", "nn.Dropout(0.5)(kernels")
        code, text = self.run_program(*shlex.split(report["findings"][0]["replay"])[1:], "--emit", "again.py")
        self.assertEqual(code, 1, text)
        self.assertIn("Manner(nesting=([0, 1],), dropouts=1)", (self.folder / "again.py").read_text())


class Settings(InAFolder):
    RIGHT = (ROOT / "problems/test_files/convolution.py").read_text()
    SETTINGS = "self.settings = window, stride, padding, groups"

    def check(self, settings=SETTINGS, parameters="groups=1"):
        text = self.RIGHT.replace(self.SETTINGS, settings)
        text = text.replace("groups=1):  # As Model's.", parameters + "):") + "\n\ngroups = 1\n"
        return self.report(
            "check", self.write("k.py", text), "--domains", "values", "--cases", 4, "--seed", 1
        )

    def test_a_right_solution_passes_with_every_setting(self):
        code, text, _ = self.check()
        self.assertEqual(code, 0, text)
        self.assertIn("Settings varied: window, stride, padding, groups.", text)

    def test_what_a_solution_hard_codes_or_derives_narrows_the_domain(self):
        code, text, _ = self.check("self.settings = window, 1, (window - 1) // 2, 1")
        self.assertEqual(code, 0, text)
        self.assertIn("holds only for stride=1, padding=1, groups=1.", text)
        self.assertIn("padding follows from window", text)

    def test_so_does_what_it_refuses_or_does_not_take(self):
        code, text, _ = self.check(f"assert stride < 3; {self.SETTINGS}", "bias=False")
        self.assertEqual(code, 0, text)
        self.assertIn("refuses stride=3, groups=2, groups=3.", text)

    def test_a_fault_of_two_settings_together_is_shrunk_and_replayed(self):
        spoilt = "self.settings = window, stride, padding, groups if stride == 1 else 1"
        code, text, (file,) = self.check(spoilt)
        self.assertEqual(code, 1, text)
        case = file["findings"][0]["case"]
        self.assertEqual(set(json.loads((self.folder / case).read_text())["settings"]), {"stride", "groups"})
        self.assertEqual(self.run_program("replay", case, "k.py")[0], 1)
        self.assertEqual(self.run_program("replay", case, self.write("right.py", self.RIGHT))[0], 0)


class Batch(InAFolder):
    def test_judges_each_file_and_then_resumes_shards_and_replays(self):
        self.write("problems/level1/7_RMSNorm.py", RIGHT[: RIGHT.index("source = ")])
        spoilt = {
            "7_a": RIGHT.replace(CALL, "return extension.rms_norm(x, torch.ones_like(self.gamma))"),
            "7_b": RIGHT.replace("gamma = nn.Parameter(torch.ones", "gamma = nn.Parameter(torch.randn"),
            "7_c": RIGHT.replace(CALL, "assert x.shape == (65536, 1024)\n        " + CALL),
            "10_a": RIGHT,
        }
        for name, text in spoilt.items():
            self.write(f"runs/level_1_problem_{name}.py", text)
        command = ["check", "runs", "--problems", "problems", "--domains", "nominal,shapes", "--cases", 24]
        command.append("--no-sandbox")  # So that the three share one build.
        code, text, files = self.report(*command, "--seed", 1, "-j", 2)
        ignored, other_start, nominal_only, unpaired = files

        self.assertEqual(code, 1, text)
        self.assertEqual(ignored["domains"], {"nominal": "pass", "shapes": "fault"}, text)
        self.assertIn("with fresh parameters", ignored["findings"][0]["input"])
        self.assertEqual(other_start["domains"]["nominal"], "fault", text)
        (finding,) = other_start["findings"]
        self.assertIn("only the initialisation differs", finding["message"])
        self.assertEqual(nominal_only["verdict"], "pass", text)
        self.assertIn("holds only at the nominal size", nominal_only["message"])
        self.assertEqual(unpaired["verdict"], "unusable")
        self.assertIn("no problem level1/10_", unpaired["message"])
        self.assertRegex(text, r"level_1_problem_7_a.py +fault +pass +FAULT +(- +){5}wrong-value\n")

        _, text, again = self.report(*command, "--seed", 1)
        self.assertIn("3 results from an earlier run", text)
        self.assertEqual(again, files)
        self.assertEqual(self.report(*command, "--seed", 1, "--shard", "2/2")[2], files[1::2])

        code, text = self.run_program(*shlex.split(ignored["findings"][0]["replay"])[1:])
        self.assertEqual(code, 1, text)
        self.assertIn(ignored["findings"][0]["message"], text)
        self.expect_unusable(["replay", ignored["findings"][0]["case"], self.write("k.py", "")], "--ref")


class Definitions(InAFolder):
    def test_a_defined_operator_finds_a_softmax_that_overflows(self):
        examples = ROOT / "examples/operators"
        naive = (examples / "softmax.cu").read_text().replace("in[j] - largest", "in[j]")
        words = [
            "check",
            self.write("naive.cu", naive),
            "--op",
            "softmax",
            "--define",
            examples / "softmax.cpp",
        ]
        code, text, (file,) = self.report(*words, "--domains", "shapes,values", "--cases", 100, "--seed", 1)
        self.assertEqual(code, 1, text)
        self.assertEqual(file["domains"], {"shapes": "pass", "values": "fault"}, text)
        self.assertIn("--define", file["findings"][0]["replay"])

    def test_a_bad_definition_names_its_cause(self):
        self.expect_unusable(["check", "k.cu", "--define", "gone.cpp"], "gone.cpp", "cannot read")
        self.expect_unusable(["check", "k.cu", "--define", self.write("a.cpp", "int a = b;")], "a.cpp:1")
        self.expect_unusable(["check", "k.cu", "--define", self.write("b.cpp", "")], "adds no operator")
        bare = (
            '#include <reference/operator.h>\nconst warpcheck::reference::Registration r{{.name = "bare"}};'
        )
        self.expect_unusable(
            ["check", "k.cu", "--define", self.write("c.cpp", bare)], "'bare'", "no precisions"
        )


if __name__ == "__main__":
    unittest.main()
