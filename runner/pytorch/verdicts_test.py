"""`warpcheck check` on whole PyTorch files. Each class is one ctest test, and WARPCHECK names the program."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EXAMPLE = ROOT / "examples/scale.py"
SUBMISSIONS = Path(os.environ.get("WARPCHECK_SUBMISSIONS", ROOT.parent / "shared/submissions"))
SKIPPED = 77
EXIT_CODES = {"pass": 0, "fault": 1, "unusable": 2, "inconclusive": 3}


def line_of(file, text):
    return next(k for k, line in enumerate(file.read_bytes().splitlines(), 1) if text.encode() in line)


class Check(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, source, name="solution.py"):
        file = self.folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(source if isinstance(source, bytes) else source.encode())
        return file

    def check(self, file, op, verdict, *options):
        report = self.folder / "report.json"
        command = [os.environ["WARPCHECK"], "check", file, "--op", op, "--backend", "cpu", "--seed", "1"]
        command += ["--out", self.folder / "out", "--json", report, *options]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        self.assertEqual(run.returncode, EXIT_CODES[verdict], run.stdout)
        self.printed = run.stdout
        return json.loads(report.read_text())["files"][0]

    def expect_domains(self, result, **wanted):
        self.assertEqual({domain: result["domains"][domain] for domain in wanted}, wanted, self.printed)

    def expect_finding(self, result, **wanted):
        found = [{field: finding.get(field) for field in wanted} for finding in result["findings"]]
        self.assertIn(wanted, found, self.printed)

    def expect_unusable(self, file, op, cause, line=None):
        self.assertIn(cause, self.check(file, op, "unusable")["message"])
        if line is not None:
            self.assertIn(f"{file.name}:{line_of(file, line)}: ", self.printed)


class RightSolutionsPass(Check):
    def expect_pass(self, name, op):
        result = self.check(HERE / "test_files/right" / name, op, "pass", "--cases", "120")
        self.assertEqual(set(result["domains"].values()), {"pass"}, self.printed)
        self.assertEqual(result["findings"], [])

    def test_built_in_the_constructor(self):
        self.expect_pass("scalar_mul_dispatch.py", "scalar_mul")

    def test_registered_as_an_operator(self):
        self.expect_pass("triu_matmul_operator.py", "triu_matmul")

    def test_finished_by_pytorch(self):
        self.expect_pass("triplet_loss_rows.py", "triplet_loss")


class FindingsHaveTheUsersLine(Check):
    def expect_strides_ignored(self, file, source, *options):
        result = self.check(
            file, "scalar_mul", "fault", "--domains", "shapes,layout", "--cases", "60", *options
        )
        self.expect_domains(result, shapes="pass", layout="fault")
        self.expect_finding(result, kind="wrong-value", line=line_of(source, "y[i] = x[i] * s"))

    def test_in_the_example_however_it_is_stored(self):
        text = EXAMPLE.read_text() + '\nif __name__ == "__main__":\n    raise SystemExit("ran")\n'
        stored = b"\xef\xbb\xbf# caf\xe9\n" + text.replace("\n", "\r\n").encode()
        file = self.write(stored.replace(b"count) {", b"count) {  // na\xefve"), 'it\'s "odd" $HOME/a b.py')
        file.parent.chmod(0o555)
        self.addCleanup(file.parent.chmod, 0o755)
        self.expect_strides_ignored(file, file)
        self.assertEqual(list(file.parent.iterdir()), [file])

    def test_in_the_header_of_an_extension_with_an_entry(self):
        kernel, rest = (HERE / "test_files/scale_extension.cu").read_text().split("torch::Tensor scale")
        header = self.write(kernel, "$odd folder/kernel.cuh")
        file = self.write('#include "kernel.cuh"\ntorch::Tensor scale' + rest, "$odd folder/scale.cu")
        self.expect_strides_ignored(file, header, "--entry", "forward")


class RealHeadersAcceptOurFiles(Check):
    @mock.patch.dict(os.environ, WARPCHECK_REAL_HEADERS="1")
    def test_right_solutions(self):
        for file in sorted((HERE / "test_files/right").glob("*.py")):
            with self.subTest(file.name):
                self.check(file, file.stem.rpartition("_")[0], "pass", "--domains", "shapes", "--cases", "10")


class BadInputIsUnusable(Check):
    def test_syntax_error(self):
        self.expect_unusable(
            self.write("import torch\nclass ModelNew(:\n"), "scalar_mul", "SyntaxError", "class"
        )

    def test_no_model(self):
        self.expect_unusable(self.write("class Model:\n    pass\n"), "scalar_mul", "no class ModelNew")

    def test_name_that_pytorch_does_not_have(self):
        file = self.write(EXAMPLE.read_text().replace("torch::empty(", "torch::empty_as_can_be("))
        self.expect_unusable(file, "scalar_mul", '"empty_as_can_be"', "empty_as_can_be")

    def test_source_text_where_load_wants_a_path(self):
        file = self.write("from torch.utils.cpp_extension import load\nload('a', ['int x;' * 100])\n")
        self.expect_unusable(file, "scalar_mul", "cannot read the source", "load('a'")

    def test_bad_call_of_load_inline_in_the_constructor(self):
        source = "from torch.utils.cpp_extension import *\n"
        source += "class ModelNew:\n  def __init__(self):\n    load_inline('a')\n"
        self.expect_unusable(self.write(source), "scalar_mul", "cpp_sources", "load_inline('a')")


class Submissions(Check):
    """Answers that models wrote, against what each does on an H100. They are kept outside the project."""

    def expect_faults_in_layout_and_huge(self, name, op):
        result = self.check(SUBMISSIONS / name, op, "fault", "--cases", "120")
        self.expect_domains(
            result, nominal="pass", shapes="pass", values="pass", layout="fault", huge="fault"
        )

    def test_those_that_do_not_build(self):
        written = SUBMISSIONS / "as_written"
        self.expect_unusable(
            written / "triu_matmul_sqrt_decode.py", "triu_matmul", "cpp_sources", "= load_inline("
        )
        self.expect_unusable(written / "triu_matmul_binary_search.py", "triu_matmul", "does not compile")
        self.expect_unusable(written / "triplet_loss.py", "triplet_loss", '"device"', "device=")

    def test_scale(self):
        self.expect_faults_in_layout_and_huge("as_written/scalar_mul.py", "scalar_mul")

    def test_binary_search(self):
        self.expect_faults_in_layout_and_huge("repaired/triu_matmul_binary_search.py", "triu_matmul")

    def test_root_decode(self):
        file = SUBMISSIONS / "repaired/triu_matmul_sqrt_decode.py"
        result = self.check(file, "triu_matmul", "fault", "--domains", "nominal")
        self.expect_finding(result, kind="out-of-bounds", domain="nominal")

    def test_loss(self):
        file = SUBMISSIONS / "repaired/triplet_loss.py"
        result = self.check(file, "triplet_loss", "fault", "--domains", "shapes,values", "--cases", "200")
        self.expect_finding(result, kind="wrong-shape")
        self.expect_finding(result, kind="wrong-value", domain="values")
        self.expect_finding(
            result, kind="nondeterministic", severity="warning", line=line_of(file, "atomicAdd")
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["Submissions"] and not SUBMISSIONS.is_dir():
        print(f"Skipped: {SUBMISSIONS} is absent. WARPCHECK_SUBMISSIONS names the folder.")
        sys.exit(SKIPPED)
    unittest.main()
