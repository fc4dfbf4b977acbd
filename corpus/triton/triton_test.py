"""warpcheck on Triton kernels. Each class is one ctest test; WARPCHECK names the program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from faults import FAULTS, RIGHT

PASS, FAULT, UNUSABLE, INCONCLUSIVE = range(4)
PLANTED = {fault.name: fault for fault in FAULTS}


class Commands(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, source, name="kernel.py"):
        (self.folder / name).write_bytes(source.encode())
        return self.folder / name

    def edited(self, kernel, old, new):
        source = (RIGHT / f"{kernel}.py").read_text()
        self.assertIn(old, source)
        return self.write(source.replace(old, new))

    def warpcheck(self, code, *arguments, **environment):
        report = self.folder / "report.json"
        ran = subprocess.run(
            [os.environ["WARPCHECK"], arguments[0], "--json", report, *arguments[1:]],
            cwd=self.folder,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = ran.stdout
        self.assertEqual(ran.returncode, code, ran.stdout)
        return json.loads(report.read_text())["files"][0] if arguments[0] in ("check", "run") else None

    def check(self, code, file, *options, **environment):
        return self.warpcheck(code, "check", file, "--backend", "cpu", "--seed", "1", *options, **environment)

    def expect_finding(self, result, file, kind, line, says):
        lines = file.read_text().splitlines()
        found = [it for it in result["findings"] if it["kind"] == kind and says in it["message"]]
        placed = [it for it in found if "line" in it and line in lines[it["line"] - 1]]
        self.assertTrue(placed, self.printed)
        return placed[0]

    def expect_caught(self, fault, *options):
        file = self.write(fault.source())
        result = self.check(FAULT, file, "--domains", fault.domain, *options)
        return self.expect_finding(result, file, fault.kind, fault.line, fault.says)


class Verdicts(Commands):
    def test_what_tritons_compiler_leaves_unordered_draws_no_warning(self):
        options = ("--strict", "--domains", "nominal,shapes", "--cases", "12")
        environment = {"TRITON_INTERPRET": "1", "WARPCHECK_NVCC": "/nowhere"}
        result = self.check(PASS, RIGHT / "square_in_place.py", *options, **environment)
        self.assertEqual(result["arch"], 90)
        self.assertRegex(self.printed, r"compiled by Triton [\d.]+ for sm_90")
        self.assertIn("All 2 autotune configurations", self.printed)

    def test_a_fault_of_one_configuration_is_named_and_replays(self):
        fault = PLANTED["grid_of_another_configuration"]
        case = self.expect_caught(fault)["case"]
        self.assertEqual(json.loads((self.folder / case).read_text())["configuration"], 1)
        self.warpcheck(FAULT, "replay", case, "kernel.py")
        self.assertIn(fault.says, self.printed)

    def test_the_autotuners_trial_shows_a_missing_restore_value(self):
        self.expect_caught(PLANTED["no_restore_value"], "--cases", "4")

    def test_a_kernel_that_does_not_compile_is_unusable_at_its_line(self):
        file = self.edited("softmax", "tl.exp(", "tl.exponential(")
        result = self.check(UNUSABLE, file, "--arch", "86")
        self.assertRegex(result["message"], "sm_86 cannot compile softmax: .*exponential")
        line = file.read_text().splitlines().index("    return tl.exponential(x - tl.max(x, axis=0))") + 1
        self.assertIn(f"kernel.py:{line}: ", self.printed)

    def test_a_file_that_needs_triton_says_how_to_get_it(self):
        self.write("import sys\nsys.modules['triton'] = None\n", "sitecustomize.py")
        result = self.check(INCONCLUSIVE, RIGHT / "add.py", PYTHONPATH=str(self.folder))
        self.assertIn("pip install 'warpcheck[triton]'", result["message"])

    def test_short_rows_do_not_vouch_for_rows_that_outgrow_the_block(self):
        result = self.check(FAULT, Path(__file__).with_name("long_rows.py"), "--require", "fragile")
        self.assertEqual(result["grade"], "wrong")

    def test_only_cuda_needs_nvcc(self):
        absent = {"WARPCHECK_NVCC": "/nowhere"}
        doctor = [os.environ["WARPCHECK"], "doctor"]
        said = subprocess.check_output(doctor, env={**os.environ, **absent}, text=True)
        self.assertIn("Only Triton's kernels can be checked", said)
        build = "try:\n    torch.utils.cpp_extension.load_inline('x', '')\nexcept Exception:\n    pass\n"
        file = self.edited("add", "import triton\n", f"import triton, torch.utils.cpp_extension\n{build}")
        result = self.check(UNUSABLE, file, **absent)
        self.assertIn("nvcc was not found", result["message"])
        self.assertEqual(result["grade"], "unverified")

    def test_copies_of_one_element_in_several_threads_do_not_race(self):
        self.warpcheck(PASS, "run", Path(__file__).with_name("replicas.py"), "--strict")

    def test_a_script_tries_every_configuration_and_tells_races_from_unused_loads(self):
        file = Path(__file__).with_name("script.py")
        result = self.warpcheck(FAULT, "run", file)
        lines = file.read_text().splitlines()
        marked = {number: line.split("# ")[1] for number, line in enumerate(lines, 1) if "  # " in line}
        found = sorted((it["line"], it["kind"]) for it in result["findings"])
        self.assertEqual(found, sorted(marked.items()), self.printed)
        for said in ("BLOCK=64", "the end of head.bias (32 floats)", " of zeros(512) races", "and gets 4.0"):
            self.assertIn(said, self.printed)

    def test_a_comment_on_one_race_hides_no_other_in_the_same_tensor(self):
        source = Path(__file__).with_name("script.py").read_text()
        file = self.write(
            source.replace("offsets)  # race", "offsets)  # warpcheck: ignore(race) it is meant")
        )
        self.expect_finding(self.warpcheck(FAULT, "run", file), file, "race", "high = ", "")


class RightKernelsPass(Commands):
    def test_in_every_domain(self):
        for file in sorted(RIGHT.glob("*.py")):
            with self.subTest(file.name):
                findings = self.check(PASS, file)["findings"]
                # Atomics add in any order.
                self.assertLessEqual({it["kind"] for it in findings}, {"nondeterministic"}, self.printed)

    def test_on_a_card_with_no_tensor_maps_or_warpgroup_products(self):
        for kernel in ("projection", "matmul"):
            with self.subTest(kernel):
                self.check(PASS, RIGHT / f"{kernel}.py", "--arch", "80", "--strict", "--cases", "16")

    def test_gluons_im2col_descriptors_unfold_images(self):
        self.warpcheck(PASS, "run", Path(__file__).with_name("im2col.py"), "--strict")

    def test_tritons_binding_of_cublas_multiplies(self):
        script = self.write(
            "import torch\n"
            "from triton._C.libtriton import nvidia\n"
            "a, b, c = (torch.randint(4, (16, 16), device='cuda').half() for _ in range(3))\n"
            "d = torch.empty_like(c)\n"
            "cublas = nvidia.cublas.CublasLt(torch.empty(64, device='cuda'))\n"
            "cublas.gemm(a, b, c, d, 2, -1)\n"
            "assert torch.equal(d, 2 * a @ b.T - c)\n"
            "cublas.matmul(a, b, d)\n"
            "assert torch.equal(d, a @ b.T)\n"
        )
        self.warpcheck(INCONCLUSIVE, "run", script)
        self.assertIn("no launch was seen", self.printed)

    def test_the_kernels_of_torch_compile_are_launched(self):
        self.check(
            PASS, Path(__file__).with_name("compiled.py"), "--domains", "nominal,values", "--cases", "3"
        )
        self.assertIn("compiled by Triton", self.printed)

    def test_code_that_inductor_wrote_runs_as_a_script(self):
        writer = self.write(
            "import pathlib, torch\n"
            "from torch._inductor.graph import GraphLowering\n"
            "GraphLowering.save_output_code = pathlib.Path('written.py').write_text\n"
            "torch.compile(lambda x: torch.softmax(2 * x, 1))(torch.randn(4, 300, device='cuda'))\n"
        )
        self.warpcheck(PASS, "run", writer)
        self.warpcheck(PASS, "run", "written.py")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "no core is spare")
    def test_a_scripts_later_configurations_are_compiled_ahead(self):
        file = Path(__file__).with_name("ahead.py")
        self.warpcheck(PASS, "run", file, WARPCHECK_CACHE_DIR=str(self.folder / "cache"))
        self.assertIn("no fault in 5 launches", self.printed)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "no core is spare")
    def test_a_checks_later_configurations_are_compiled_ahead(self):
        file = Path(__file__).with_name("ahead.py")
        self.check(PASS, file, "--domains", "nominal", WARPCHECK_CACHE_DIR=str(self.folder / "cache"))
        self.assertIn("All 4 autotune configurations", self.printed)

    def test_a_campaign_finds_a_fault_of_one_configuration(self):
        file = self.write(PLANTED["grid_of_another_configuration"].source())
        self.warpcheck(FAULT, "fuzz", file, "--seed", "1", "--cases", "60", "-j", "1", "--domains", "shapes")
        self.assertIn("TILE=32", self.printed)

    def test_mutants_are_planted_in_every_specialisation(self):
        options = ("--seed", "1", "--cases", "60", "--kinds", "flipped", "--min-score", "100")
        self.warpcheck(PASS, "mutate", RIGHT / "add.py", *options)


class PlantedFaultsAreCaught(Commands):
    def test_each_at_its_line_with_its_advice(self):
        for fault in FAULTS:
            with self.subTest(fault.name):
                self.expect_caught(fault)

    def test_a_maximum_that_drops_nan_is_told_how_to_keep_it(self):
        file = self.edited("add", "offsets, x + y,", "offsets, tl.maximum(x + y, -float('inf')),")
        result = self.check(FAULT, file, "--domains", "values", "--cases", "60")
        self.expect_finding(result, file, "wrong-value", "tl.store", "propagate_nan=")

    def test_a_name_that_triton_rejects_is_given_as_the_reason(self):
        result = self.check(UNUSABLE, self.edited("mirror", "mirror", "miroité"))
        self.assertIn("invalid function identifier: miroité", result["message"])

    def test_lines_follow_the_file_and_not_the_cache(self):
        fault = PLANTED["grid_of_another_configuration"]
        self.expect_caught(fault)
        moved = "\ufeff" + fault.source().replace("    key=", "\n\n    key=").replace("\n", "\r\n")
        for name in ("kernel.py", "mé too.py"):
            file = self.write(moved, name)
            self.expect_finding(
                self.check(FAULT, file, "--domains", "nominal"), file, fault.kind, fault.line, ""
            )


if __name__ == "__main__":
    unittest.main()
