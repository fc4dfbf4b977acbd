"""What a batch recalls, and the time and memory that a check may take. Each class is one ctest test."""

import os
import unittest
from unittest import mock

from verdicts_test import RIGHT, InAFolder

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x
rows = 8
def get_inputs():
    return [torch.rand(rows)]
def get_init_inputs():
    return []
"""
# It has no kernel, so it needs no compiler, and a fault is kept as any result is.
NO_KERNEL = """
import os, torch
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return 2 * x
"""


class Resuming(InAFolder):
    def checked_again(self):
        """The numbers of the problems whose results were written anew."""
        results = self.folder / "warpcheck-out/results"
        before = {it: it.stat().st_mtime_ns for it in results.glob("*")}
        _, text = self.run_program(
            "check", "runs", "--problems", "problems", "--no-sandbox", "--domains", "shapes", "--cases", 2
        )
        new = b"".join(it.read_bytes() for it in results.iterdir() if before.get(it) != it.stat().st_mtime_ns)
        self.assertNotIn("unusable", text)
        return [k for k in range(1, 9) if f"level_1_problem_{k}_a.py".encode() in new]

    def add(self, number, solution, problem=PROBLEM):
        self.write(f"runs/level_1_problem_{number}_a.py", solution)
        self.write(f"problems/level1/{number}_p.py", problem)

    def test_a_result_is_kept_while_all_that_it_read_is_unchanged(self):
        self.add(1, NO_KERNEL)
        self.add(2, NO_KERNEL + "import helpers.inner\n")
        self.add(3, NO_KERNEL, "import settings\n" + PROBLEM)
        self.add(4, NO_KERNEL + "open('table.txt').read()\n")
        self.add(5, NO_KERNEL + "os.environ.get('TILE')\n")
        self.add(6, NO_KERNEL + "try:\n    import faster\nexcept ImportError:\n    pass\n")
        extension = RIGHT.replace("functions=", "extra_include_paths=['include'], functions=")
        self.add(7, extension.replace("__global__", "#include <tile.h>\n__global__"), RIGHT)
        read = ["runs/helpers/inner.py", "problems/level1/settings.py", "table.txt", "include/tile.h"]
        for name in read:
            self.write(name, "\n")
        self.assertEqual(self.checked_again(), [1, 2, 3, 4, 5, 6, 7])
        self.assertEqual(self.checked_again(), [])
        for name in (*read, "runs/faster.py"):
            self.write(name, "\n\n")
        with mock.patch.dict(os.environ, TILE="8"):
            self.assertEqual(self.checked_again(), [2, 3, 4, 5, 6, 7])

    def test_flags_in_the_environment_count(self):
        self.add(1, NO_KERNEL)
        self.assertEqual(self.checked_again(), [1])
        with mock.patch.dict(os.environ, NVCC_APPEND_FLAGS="-DFAST"):
            self.assertEqual(self.checked_again(), [1])


class Budgets(InAFolder):
    def check(self, solution, problem, *words):
        files = [self.write("k.py", solution), "--ref", self.write("p.py", problem)]
        return self.report("check", *files, "--domains", "shapes", "--seed", 1, *words)

    def test_the_timeout_counts_the_workers_processor_time_and_not_sleep(self):
        def each_call(statement):
            return RIGHT.replace(
                "        return extension.",
                f"        import time\n        {statement}\n        return extension.",
            )

        code, text, _ = self.check(each_call("time.sleep(0.5)"), RIGHT, "--cases", 12, "--timeout", 4)
        self.assertEqual(code, 0, text)
        busy = "end = time.process_time() + 0.5\n        while time.process_time() < end: pass"
        code, text, _ = self.check(each_call(busy), RIGHT, "--cases", 12, "--timeout", 1)
        self.assertEqual(code, 3, text)
        self.assertIn("raise --timeout", text)

    @mock.patch.dict(os.environ, WARPCHECK_MEMORY_MIB="1000")
    def test_a_model_that_runs_out_of_memory_is_inconclusive_and_seldom_tried(self):
        for greed in ("[b'x' * (1 << 24) for _ in range(100)], time.sleep(60)", "torch.empty(1 << 50)"):
            with self.subTest(greed):
                self.write("tries", "")
                # Only the estimate for a case has fresh parameters.
                steps = "if not x.is_meta and self.weight.ne(1).any(): "
                steps += f"print(file=open('tries', 'a'), flush=True), {greed}"
                problem = "import time\n" + RIGHT.replace(
                    "        return x *", f"        {steps}\n        return x *"
                )
                code, text, _ = self.check(RIGHT, problem, "--cases", 20)
                self.assertEqual(code, 3, text)
                self.assertIn("lacks the memory for the problem's Model", text)
                self.assertIn(len((self.folder / "tries").read_text()), range(1, 8))


if __name__ == "__main__":
    unittest.main()
