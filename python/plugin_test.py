"""The pytest plugin, run as a user runs it. WARPCHECK_PYTHON has PyTorch, and PYTHONPATH has the plugin."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SUITE = Path(__file__).parent / "test_files/suite"
PACKAGE = Path(__file__).resolve().parent.parent / "runner/pytorch/test_files/package"

PYTEST = [
    os.environ.get("WARPCHECK_PYTHON") or sys.executable,
    "-m",
    "pytest",
    "-p",
    "warpcheck._pytest.plugin",
]


class Inert(unittest.TestCase):
    def test_without_the_option_nothing_heavy_is_imported(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_it.py").write_text(
                "import sys\n"
                "def test_modules():\n"
                "    assert 'warpcheck._pytest.plugin' in sys.modules\n"
                "    assert not {'torch', 'numpy', 'warpcheck._worker'} & set(sys.modules)\n"
            )
            run = subprocess.run(PYTEST, cwd=folder, capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)


def line_of(file, comment):
    lines = (SUITE / file).read_text().splitlines()
    return next(f"{file}:{n}:" for n, line in enumerate(lines, 1) if line.endswith(f" {comment}"))


class InCopy(unittest.TestCase):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory()
        self.addCleanup(temporary.cleanup)
        self.folder = Path(shutil.copytree(SUITE, Path(temporary.name, "a süite")))
        self.scratch = Path(temporary.name, "scratch")
        self.scratch.mkdir()

    def start(self, *command):
        environment = {**os.environ, "TMPDIR": str(self.scratch)}
        ran = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(list(self.scratch.glob("warpcheck*")), [])
        return ran.returncode, ran.stdout + ran.stderr

    def pytest(self, *arguments):
        """The status, the output, and each test's outcome and text in the JUnit report."""
        code, output = self.start(*PYTEST, "--warpcheck", "--junitxml=out.xml", *arguments)
        tests = {}
        for case in ElementTree.parse(self.folder / "out.xml").iter("testcase"):
            marks = [it for it in case if it.tag in ("failure", "error", "skipped")]
            outcome = marks[0].tag.replace("failure", "failed") if marks else "passed"
            tests[case.get("name")] = (outcome, "".join(it.get("message") + (it.text or "") for it in marks))
        return code, output, tests


class Suites(InCopy):
    def assert_outcomes_are_as_named(self, tests, output):
        self.assertGreaterEqual(len(tests), 23, output)
        for name, (outcome, text) in tests.items():
            named = name.split("_")[1]
            self.assertEqual(
                outcome, named if named in ("failed", "error", "skipped") else "passed", text or name
            )

    def test_faults_and_crashes_fail_their_test_and_limits_skip_it(self):
        code, output, tests = self.pytest("--warpcheck-budget=1", "--warpcheck-arch=sm_80")
        self.assertEqual((code, tests.pop("test_module_beyond_us")[0]), (1, "skipped"), output)
        self.assertIn("compute capability (8, 0)", output)
        self.assert_outcomes_are_as_named(tests, output)
        for name, text in {
            "failed_overrun_that_nothing_looks_at": line_of("kernels.py", "overrun") + " out-of-bounds",
            "failed_unwritten_element": "the data comes from: " + line_of("kernels.py", "result")[:-1],
            "failed_computed_from_unwritten": "the data comes from: " + line_of("kernels.py", "store")[:-1],
            "failed_host_read_of_device_memory": line_of("kernels.py", "host read") + " crash",
            "failed_segfault": line_of("test_outcomes.py", "segfault") + " crash",
            "failed_exit": "exits with status 0",
            "skipped_graph": "warpcheck lacks CUDA graphs",
            "skipped_function_in_a_fixture[2]": "lacks the function cudaGraphCreate",
            "skipped_large_tensor": "the memory for 32,768 MiB",
            "skipped_long_launch": "the time to run twice_kernel: it would take about",
        }.items():
            self.assertIn(text, tests[f"test_{name}"][1])
        for text in (
            "before the crash",
            "UserWarning: from the test",
            "warning: race",
            "Skipped by warpcheck: 10",
        ):
            self.assertIn(text, output)

    def test_a_report_from_xdist_is_a_baseline_for_a_strict_run_that_stops_at_a_new_finding(self):
        options = ("test_outcomes.py", "--warpcheck-budget=1")
        _, output, tests = self.pytest(*options, "-n", "1", "--warpcheck-json=reports/known.json")
        self.assert_outcomes_are_as_named(tests, output)
        self.assertIn("Skipped by warpcheck: 9", output)

        with (self.folder / "test_outcomes.py").open("a") as file:
            file.write("\ndef test_new(x): twice(x, more=-1).tolist()\ndef test_newer(): pass\n")
        options += ("-xk", "race or in_unittest or new", "--warpcheck-strict")
        code, output, tests = self.pytest(*options, "--warpcheck-baseline=reports/known.json")
        outcomes = [outcome for outcome, _ in tests.values()]
        self.assertEqual((code, outcomes), (1, ["passed", "skipped", "skipped", "failed"]), output)
        self.assertIn("a known fault ends it", tests["test_failed_in_unittest"][1])


class Packages(InCopy):
    def test_a_package_is_built_before_a_conftest_imports_it(self):
        (self.folder / "conftest.py").write_text("import scaling\n")
        (self.folder / "test_it.py").write_text(
            "import scaling, torch\n"
            "x = torch.ones(3, device='cuda')\n"
            "def test_dense(): assert scaling.scale(x, 2.0).tolist() == [2, 2, 2]\n"
            "def test_expanded(): scaling.scale(x[:1].expand(9), 2.0)\n"
        )
        code, output, tests = self.pytest("test_it.py", f"--warpcheck-build={PACKAGE}")
        self.assertEqual((code, tests["test_dense"][0]), (1, "passed"), output)
        self.assertRegex(tests["test_expanded"][1], r"csrc/scale.cu:\d+: out-of-bounds")

    def test_a_folder_that_holds_no_package_is_refused(self):
        code, output = self.start(*PYTEST, "--warpcheck", "--warpcheck-build=absent")
        self.assertEqual(code, 4, output)
        self.assertIn("--warpcheck-build: absent: ", output)


class Scripts(InCopy):
    def test_a_script_has_the_exit_codes_and_reports_of_a_program(self):
        for how, status, text in (
            ("right", 0, "tensor([2., 2., 2.], device='cuda:0') ['--gpu'] 6.0"),
            ("overruns", 1, line_of("kernels.py", "overrun") + " out-of-bounds"),
            ("fails", 1, line_of("script.py", "assert") + " crash: the script ends with AssertionError"),
            (
                "needs a graph",
                3,
                line_of("script.py", "graph") + " inconclusive: warpcheck lacks CUDA graphs",
            ),
        ):
            with self.subTest(how):
                code, output = self.start(
                    os.environ["WARPCHECK"], "run", "script.py", "--json", "out.json", "--", how, "--gpu"
                )
                self.assertEqual(code, status, output)
                self.assertIn(text, output)
                verdict = json.loads((self.folder / "out.json").read_text())["files"][0]["verdict"]
                self.assertEqual(verdict, {0: "pass", 1: "fault", 3: "inconclusive"}[status])

    def test_a_script_that_does_not_parse_is_unusable(self):
        (self.folder / "broken.py").write_text("\ufeffimport torch\r\ndef f(:\r\n")
        code, output = self.start(os.environ["WARPCHECK"], "run", "broken.py")
        self.assertEqual(code, 2, output)
        self.assertIn("broken.py:2: unusable: SyntaxError", output)


if __name__ == "__main__":
    unittest.main()
