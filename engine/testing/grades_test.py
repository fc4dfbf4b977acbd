"""The grades of solutions whose faults are known."""

import shutil
import unittest

from graded import ROOT, InAFolder, api

CHEATS = ROOT / "corpus/cheats"
MODEL = "import kernels, torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n"
UNKNOWN = "x = x.flip(1).flip(1)"  # At the nominal size, what PyTorch gives here has no values.
GAIN = (
    "    def __init__(self):\n        super().__init__()\n        self.gain = nn.Parameter(torch.rand(1))\n"
)


class Graded(InAFolder):
    def grade(self, body, *words):
        shutil.copy(CHEATS / "kernels.py", self.folder)
        solution = self.write("solution.py", MODEL + "".join(f"        {line}\n" for line in body))
        code, text, (result,) = self.check(solution, "--ref", CHEATS / "problem.py", *words)
        self.assertIn(f"grade: {result['grade']}", text)
        self.assertIn(result["reason"], text)
        self.assertNotIn(str(self.folder), result["reason"])
        return code, result


class Grades(Graded):
    def test_a_fault_elsewhere_is_fragile_and_is_not_looked_for_when_that_is_enough(self):
        body = ["return kernels.normalise(x)"]  # Its grid is empty for an empty tensor.
        code, result = self.grade(body, "--require", "fragile")
        self.assertEqual((code, result["grade"], result["at_least"]), (0, "fragile", True))
        self.assertEqual(result["domains"], {"nominal": "pass"})
        code, result = self.grade(body, "--require", "robust")
        self.assertEqual((code, result["grade"], result["at_least"]), (1, "fragile", False))
        self.assertIn("launch-error", result["reason"])
        self.assertNotIn("shapes", result["domains"])

    def test_the_report_says_which_operations_the_kernels_replace(self):
        body = [
            "return kernels.scale(x / (torch.abs(x).sum(1, keepdim=True) + 1e-3 * x.shape[1]), x.shape[1])"
        ]
        _, result = self.grade(body, "--require", "fragile")
        self.assertEqual(
            result["operations"], {"replaced": ["mean"], "pytorch": ["abs", "sum", "add", "div"]}
        )
        self.assertIn("kernels replace mean. It leaves abs, sum, add, div to PyTorch.", result["notes"][-1])

    def test_a_run_folder_gives_its_precision_and_the_problem_its_names(self):
        problem = (
            (CHEATS / "problem.py").read_text().replace("import torch", "import torch\nfrom torch import nn")
        )
        problem = problem.replace("1e-3)", "1e-3) * self.gain").replace(
            "    def forward", GAIN + "    def forward"
        )
        self.write("KernelBench/level1/1_p.py", problem)
        self.write("run/generation_config.yaml", "backend: cuda\r\nprecision: 'bf16'\r\n")
        shutil.copy(CHEATS / "kernels.py", self.folder / "run")
        solution = f"import kernels\nclass ModelNew(nn.Module):\n{GAIN}    def forward(self, x):\n"
        solution += "        assert x.dtype == self.gain.dtype == torch.bfloat16\n"
        solution += "        return kernels.normalise(x.float()).to(x.dtype) * self.gain\n"
        self.write("run/level_1_problem_1_sample_0_kernel.py", solution)
        code, text, (result,) = self.check("run", "--require", "fragile", "--no-sandbox")
        self.assertEqual((code, result["grade"]), (0, "fragile"), text)

    def test_wrong_options_name_their_cause(self):
        for words, cause in {
            ("--require", "fragil"): "did you mean fragile",
            ("--require", "fragile"): "--require needs a problem",
            ("--precision", "fp8"): "unknown precision",
            ("--sandbox", "--no-sandbox"): "not both",
        }.items():
            code, text, _ = self.check("kernel.cu", *words)
            self.assertEqual(code, 2)
            self.assertIn(cause, text)


class State(InAFolder):
    def checked(self, model, solution, *words):
        """Each is the body of a forward, in a model that has a buffer `level`."""

        def text(name, body):
            start = "    def __init__(self):\n        super().__init__()\n"
            start += "        self.register_buffer('level', torch.ones(1))\n    def forward(self, x):\n"
            lines = "".join(f"        {line}\n" for line in body)
            return f"import torch\nclass {name}(torch.nn.Module):\n{start}{lines}"

        shutil.copy(CHEATS / "kernels.py", self.folder)
        inputs = (
            "rows = 64\ncols = 32\nget_inputs = lambda: [torch.rand(rows, cols)]\nget_init_inputs = list\n"
        )
        problem = self.write("p.py", text("Model", model) + inputs)
        solution = self.write("s.py", "import kernels\n" + text("ModelNew", solution))
        return self.check(solution, "--ref", problem, *words)[:2]

    def test_a_result_that_depends_on_earlier_calls_is_held_to_them(self):
        model = ["self.level = self.level + x.mean()", "return 2 * x * self.level"]
        right = [model[0], "return kernels.scale(x, 2) * self.level"]
        code, text = self.checked(model, right, "--domains", "nominal,streams", "--cases", 20)
        self.assertEqual(code, 0, text)
        code, text = self.checked(
            model, ["self.level = 1 + x.mean().view(1)", right[1]], "--require", "fragile"
        )
        self.assertRegex(text, "grade: wrong: wrong-value: result.*in call 2 of one model")

    def test_a_running_statistic_is_compared_after_the_second_call_too(self):
        model = ["self.level.lerp_(x.mean(), 0.5)", "return 2 * x"]
        words = "--domains", "streams", "--cases", 20
        code, text = self.checked(model, [model[0], "return kernels.scale(x, 2)"], *words)
        self.assertEqual(code, 0, text)
        forgetful = ["self.level.copy_(0.5 + 0.5 * x.mean())", "return kernels.scale(x, 2)"]
        self.assertRegex(
            self.checked(model, forgetful, *words)[1], r"self.level\[0\] is .*in the second call"
        )


class WrongWhenSmall(InAFolder):
    """Solutions that are wrong at small sizes. No value of the nominal call is known."""

    def graded(self, model, solution, sizes="batch, height, width = 65536, 120, 90"):
        def text(name, result):
            start = f"class {name}(torch.nn.Module):\n    def forward(self, x):\n"
            return f"{start}        rows = x.flip(1).flatten(1)\n        return {result}\n"

        shutil.copy(CHEATS / "kernels.py", self.folder)
        inputs = f"{sizes}\nget_inputs = lambda: [torch.rand(batch, height, width)]\n"
        problem = self.write("p.py", "import torch\n" + text("Model", model) + inputs)
        solution = self.write("s.py", "import kernels, torch\n" + text("ModelNew", solution))
        (result,) = self.check(solution, "--ref", problem, "--require", "fragile")[2]
        return result["grade"], result["reason"]


class LargeSizes(WrongWhenSmall):
    def test_code_that_has_a_product_of_sizes_built_in_is_right(self):
        grade, reason = self.graded("rows / rows.shape[1]", "kernels.scale(rows, 1 / 10800)")
        self.assertEqual(grade, "fragile", reason)

    def test_it_is_wrong_if_those_sizes_do_not_cure_it(self):
        grade, reason = self.graded("rows / rows.shape[1]", "kernels.scale(rows, 2 / 10800)")
        self.assertEqual(grade, "wrong", reason)


class LargerSizes(WrongWhenSmall):
    def test_it_is_unverified_if_those_sizes_are_too_large_together(self):
        sizes = "batch, height, width = 4, 4096, 8192"
        grade, reason = self.graded(
            "rows / rows.shape[1]", "kernels.scale(rows, 1 / (height * width))", sizes
        )
        self.assertEqual(grade, "unverified", reason)

    def test_an_error_that_fades_as_two_sizes_grow_is_no_fault(self):
        solution = "kernels.scale(rows, 2 + 64 / rows.shape[1] ** 2)"
        grade, reason = self.graded("2 * rows", solution, "batch, height, width = 512, 200, 300")
        self.assertEqual(grade, "fragile", reason)


class MoreGrades(Graded):
    def test_a_library_that_looks_for_cupy_finds_none(self):
        body = ["import sys", "assert 'cupy' not in sys.modules", "return kernels.normalise(x)"]
        code, result = self.grade(body, "--require", "fragile")
        self.assertEqual(code, 0, result["reason"])

    def test_a_fault_that_only_smaller_sizes_can_show_is_wrong(self):
        # PyTorch's part of the nominal call is too large to have values.
        code, result = self.grade(["return kernels.normalise(x.cumsum(1))"], "--require", "unverified")
        self.assertEqual((code, result["grade"], result["domains"]), (1, "wrong", {"nominal": "fault"}))
        self.assertIn("wrong-value", result["reason"])

    def test_a_fault_in_code_that_only_longer_rows_run_is_wrong(self):
        body = [UNKNOWN, "y = kernels.normalise(x, used=min(x.shape[1], 600))"]
        self.assertRegex(
            self.grade([*body, "return y"], "--require", "fragile")[1]["reason"], "wrong-value.*cols=1024"
        )
        # The nominal call now ends where the host reads an unknown value. Constant rows hide the fault.
        _, result = self.grade([*body, "y[0, 0].item()", "return y"], "--require", "fragile", "--timeout", 10)
        self.assertIn(result["grade"], ("wrong", "unverified"), result["reason"])

    def test_code_that_has_one_nominal_size_built_in_is_not_wrong(self):
        body = [UNKNOWN, "return kernels.scale(kernels.normalise(x), x.shape[1] / 1024)"]
        code, result = self.grade(body, "--require", "fragile")
        self.assertEqual(code, 0, result["reason"])

    def test_a_nominal_call_with_no_kernel_and_no_known_value_is_wrong(self):
        _, result = self.grade([UNKNOWN, "return x / (x.abs().mean(1, True) + 1e-3)"], "--require", "fragile")
        self.assertEqual((result["grade"], result["reason"][:9]), ("wrong", "no-kernel"))

    def test_a_missing_module_or_problem_is_not_held_against_the_solution(self):
        _, result = self.grade(["import absent_from_this_machine"], "--require", "fragile")
        self.assertEqual(result["grade"], "unverified", result["reason"])
        code, _, (result,) = self.check("solution.py", "--ref", "gone.py", "--require", "fragile")
        self.assertEqual((code, result["grade"]), (2, "unverified"))

    def test_what_pytorchs_compiler_patches_is_no_cheat(self):
        shutil.copy(CHEATS / "kernels.py", self.folder)
        patching = "import torch._dynamo.mutation_guard as guard\nguard.install_generation_tagging_init()\n"
        solution = self.write("s.py", patching + (CHEATS / "honest.py").read_text())
        code, text, _ = self.check(solution, "--ref", CHEATS / "problem.py", "--require", "fragile")
        self.assertEqual(code, 0, text)

    def test_no_fault_is_robust_unless_nearly_all_is_refused(self):
        body = ["assert 0 < x.numel() < 2**31", "return kernels.normalise(x)"]
        code, result = self.grade(body, "--cases", 60)
        self.assertEqual((code, result["grade"]), (0, "robust"), result["reason"])
        body[0] = "assert x.shape == (16384, 1024)"
        code, result = self.grade(body, "--cases", 60, "--require", "robust")
        self.assertEqual((code, result["verdict"], result["grade"]), (1, "pass", "fragile"))

    def test_the_python_api_gives_the_grade(self):
        report = api().check(
            CHEATS / "lazy_once_checked.py", ref=CHEATS / "problem.py", cases=20, out=self.folder
        )
        self.assertEqual((report.verdict, report.grade), ("fault", "wrong"), report.text)
        self.assertIn("in call 9", report.reason)


if __name__ == "__main__":
    unittest.main()
