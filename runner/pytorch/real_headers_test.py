"""Extensions that only PyTorch's own headers compile. Each class is one ctest test."""

import os
import subprocess
import unittest

from verdicts_test import EXAMPLE, EXIT_CODES, HERE, Check

FILES = HERE / "test_files/real_headers"
SOLUTION = """
import torch
from torch.utils.cpp_extension import load

extension = load({arguments})

class ModelNew(torch.nn.Module):
    def forward(self, x, s):
        return {result}
"""
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def forward(self, x, s):
        return x * s

count = 1000
def get_inputs(): return [torch.randn(count), 2.5]
def get_init_inputs(): return []
"""
FEW = ("--domains", "shapes,layout,streams", "--cases", "45")


class StableAbiIsChecked(Check):
    def test_an_operator_passes(self):
        arguments = f"'stable', [{str(FILES / 'stable.cu')!r}], is_python_module=False"
        file = self.write(SOLUTION.format(arguments=arguments, result="torch.ops.stable.scale(x, s)"))
        self.assertEqual(self.check(file, "scalar_mul", "pass", *FEW)["findings"], [])


class RealHeadersServe(Check):
    def solution(self, result):
        arguments = f"'real', {[str(FILES / it) for it in ('bindings.cpp', 'kernels.cu')]!r}"
        return self.write(SOLUTION.format(arguments=arguments, result=result))

    def test_a_class_an_autograd_function_cub_and_8_bit_floats_pass(self):
        file = self.solution("extension.Scaler(s, s).apply(x)")
        self.assertEqual(self.check(file, "scalar_mul", "pass", *FEW)["findings"], [])

    def test_the_gradient_of_an_autograd_function_is_checked(self):
        problem = self.write(PROBLEM, "problem.py")
        for slope, verdict in (("s", "pass"), ("s * 1.01", "fault")):
            with self.subTest(slope):
                file = self.solution(f"extension.Scaler(s, {slope}).apply(x)")
                words = [os.environ["WARPCHECK"], "check", file, "--ref", problem, "--out", self.folder]
                run = subprocess.run([*words, "--backend", "cpu", *FEW], capture_output=True, text=True)
                self.assertEqual(run.returncode, EXIT_CODES[verdict], run.stdout)
                self.assertIn("The backward pass ran in", run.stdout)

    def test_what_is_thrown_or_too_large_is_a_refusal(self):
        for result, message in (
            ("extension.Scaler(s, s).apply(x.cpu())", "x must be a CUDA tensor"),
            ("extension.Scaler(s, s).apply(x.double())", "expected scalar type"),
            ("extension.narrow(1 << 31)", "2147483648 does not fit"),
        ):
            with self.subTest(result):
                self.check(self.solution(result), "scalar_mul", "inconclusive", *FEW)
                self.assertRegex(self.printed, f"refused with: {message}")

    def test_a_call_with_the_wrong_arguments_is_a_crash(self):
        result = self.check(self.solution("extension.narrow(x, s)"), "scalar_mul", "fault", *FEW)
        self.expect_finding(result, kind="crash")

    def test_what_the_shim_lacks_is_named(self):
        for result, name in (("extension.seed()", "getDefaultCUDAGenerator"), ("extension.alias(x)", "GPU")):
            with self.subTest(result):
                message = self.check(self.solution(result), "scalar_mul", "inconclusive", *FEW)["message"]
                self.assertRegex(message, f"lacks .*{name}")

    def test_an_inline_source_falls_back_to_them(self):
        source = EXAMPLE.read_text().replace("  auto y =", "  c10::InferenceMode guard;\n  auto y =")
        result = self.check(self.write(source), "scalar_mul", "fault", *FEW)
        self.expect_domains(result, shapes="pass", layout="fault", streams="pass")


if __name__ == "__main__":
    unittest.main()
