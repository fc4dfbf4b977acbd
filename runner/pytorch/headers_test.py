"""Holds the thin headers and the worker to the installed PyTorch. Each class is one ctest test."""

import os
import re
import subprocess
import unittest
from unittest import mock

import device_code
from verdicts_test import EXAMPLE, HERE, ROOT, Check

AGREEMENTS = sorted((HERE / "test_files/agreement").glob("*.py"))
FEW = ("--domains", "shapes", "--cases", "6")


class ThinHeadersAgree(Check):
    def test_on_what_compiles_and_on_arguments(self):
        for file in AGREEMENTS:
            with self.subTest(file.name):
                self.expect_unusable(file, "scalar_mul", "disagreements: []")

    def test_on_helpers_that_have_no_stand_in(self):
        self.check(HERE / "test_files/right/scalar_mul_helpers.py", "scalar_mul", "pass", *FEW)

    def test_on_an_operator_whose_schema_is_not_its_functions(self):
        text = (HERE / "test_files/right/triu_matmul_operator.py").read_text()
        self.expect_unusable(self.write(text.replace("int tile", "float tile")), "triu_matmul", "its schema")

    def test_on_an_accessor_of_a_temporary(self):
        text = EXAMPLE.read_text().replace(
            "  auto y =", "  x.clone().packed_accessor32<float, 2>();\n  auto y ="
        )
        self.expect_unusable(self.write(text), "scalar_mul", "temporary tensor", "x.clone()")

    def test_on_the_listed_architecture(self):
        file = self.write(
            EXAMPLE.read_text()
            .replace("x[i] * s", "x[i] * s + (ARCH != 800)")
            .replace(
                "__global__",
                "#ifdef __CUDA_ARCH__\n#define ARCH __CUDA_ARCH__\n#else\n#define ARCH 0\n#endif\n__global__",
            )
        )
        with mock.patch.dict(os.environ, TORCH_CUDA_ARCH_LIST="8.0"):
            self.check(file, "scalar_mul", "pass", *FEW)

    def test_a_trace_is_not_taken_for_its_function(self):
        text = "import torch\nclass ModelNew(torch.nn.Module):\n  def forward(self, x, s):\n"
        text += "    return torch.jit.trace(lambda it: it * s, x)(x)\n"
        self.assertIn(
            "torch.jit.trace", self.check(self.write(text), "scalar_mul", "inconclusive", *FEW)["message"]
        )


class RealHeadersAgree(Check):
    def test_on_what_compiles_and_on_arguments(self):
        for file in AGREEMENTS:
            with self.subTest(file.name), mock.patch.dict(os.environ, TORCH_EXTENSIONS_DIR=str(self.folder)):
                run = subprocess.run([os.environ["WARPCHECK_PYTHON"], file], capture_output=True, text=True)
                self.assertIn("disagreements: []", run.stderr)

    def test_on_a_macro_that_replaces_a_word_of_theirs(self):
        text = EXAMPLE.read_text().replace("functions=", 'extra_cflags=["-DN=8"], functions=')
        self.expect_unusable(self.write(text), "scalar_mul", "does not compile")

    def device_code(self, file, *, real):
        """The PTX in what a check of the file adds to a cache."""
        cache = self.folder / "cache"
        before = set(cache.glob("*/*"))
        problem = file.with_name("problem.py")
        words = [os.environ["WARPCHECK"], "check", file, *FEW, "--backend", "cpu", "--out", self.folder]
        words += ["--ref", problem] if problem.exists() else ["--op", "scalar_mul"]
        words += ["--entry", "forward"] * (file.suffix == ".cu")
        variables = {**os.environ, "WARPCHECK_CACHE_DIR": str(cache), "WARPCHECK_REAL_HEADERS": f"{real:d}"}
        run = subprocess.run(words, env=variables, capture_output=True, text=True)
        # Any verdict on the cases will do, as that operator may not be the file's.
        self.assertRegex(run.stdout, r"shapes (pass|FAULT|refused|inconclusive)")
        entries = {it: device_code.ptx_in(it.read_bytes()) for it in set(cache.glob("*/*")) - before}
        for entry in filter(entries.get, entries):
            entry.unlink()
        return "\n".join(entries.values())

    def difference(self, file):
        thin, real = self.device_code(file, real=False), self.device_code(file, real=True)
        self.assertIn(".entry", real)
        return device_code.difference(thin, real)

    def test_on_the_device_code_of_each_of_our_files(self):
        folders = ("examples", "corpus", "problems/test_files", "runner/pytorch/test_files")
        files = [
            it for folder in folders for it in sorted((ROOT / folder).rglob("*.*")) if it not in AGREEMENTS
        ]
        files = [it for it in files if it.suffix in (".py", ".cu")]
        files = [it for it in files if re.search(r"load_inline\(|PYBIND11_MODULE\(", it.read_text())]
        self.assertGreater(len(files), 5)
        for file in files:
            with self.subTest(str(file)):
                self.assertIsNone(self.difference(file))

    def test_other_device_code_is_seen(self):
        # Only the thin headers have this macro, and no condition names it.
        text = "#define SPELT(x) #x\n#define LENGTH(x) sizeof(SPELT(x))\n__global__"
        source = (
            EXAMPLE.read_text().replace("__global__", text).replace("* s", "* s + LENGTH(WARPCHECK_LINE)")
        )
        self.assertIn("scale_kernel", self.difference(self.write(source)))


if __name__ == "__main__":
    unittest.main()
