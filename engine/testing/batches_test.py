"""Run folders, manifests and check_many."""

import json
import unittest

from graded import NO_KERNEL, PROBLEM, InAFolder, api, as_allowed, has_sandbox, lines_of


class RunFolder(InAFolder):
    def test_it_is_taken_as_kernelbench_leaves_it(self):
        self.write("KernelBench/level2/7_Double.py", PROBLEM)
        # With no block of code, these are judged before any process starts.
        for name in ("7_sample_0_kernel", "7_sample_1_kernel", "7_sample_1_prompt", "8_sample_0_kernel"):
            self.write(f"runs/a/level_2_problem_{name}.txt", "I cannot.")
        mismatch = {
            "compiled": True,
            "correctness": False,
            "metadata": {"correctness_issue": "Output mismatch"},
        }
        records = {
            "7": [{"sample_id": 1, **mismatch}, {"sample_id": 0, "compiled": False, "correctness": False}],
            "8": {"sample_id": 0, "compiled": True, "correctness": True},
        }
        self.write("runs/a/eval_results.json", json.dumps(records))
        _, text, lines = self.check("runs/a", "-j", 1, *as_allowed())
        self.assertEqual(
            [(it["level"], it["grade"], it["kernelbench"]) for it in lines],
            [(2, "wrong", "not-compiled"), (2, "wrong", "mismatch"), (2, "unverified", "correct")],
        )
        self.assertEqual(lines[0]["problem"], "KernelBench/level2/7_Double.py")
        self.assertRegex(text, r"level +files +wrong +unverified +fragile +robust\n2 +3 +2 +1 +0 +0\n")
        self.assertRegex(text, r"\ncorrect +1 +0 +1 +0 +0\nmismatch +1 +1 +0 +0 +0\nnot-compiled +1 +1 ")

    def test_what_cannot_be_understood_is_named(self):
        self.write("runs/level_1_problem_1_sample_0_kernel.py", NO_KERNEL)
        self.assertIn("name one with --problems", self.check("runs")[1])
        self.write("runs/eval_results.json", '{"1": [{"compiled": tr')
        self.assertIn("eval_results.json is not as KernelBench", self.check("runs", "--problems", ".")[1])
        self.write("runs/eval_results.json", "{}")
        self.write("runs/generation_config.yaml", "level: 1\nprecision: fp8\n")
        self.assertIn("generation_config.yaml: unknown precision", self.check("runs", "--problems", ".")[1])


class Manifest(InAFolder):
    def test_each_pair_has_one_line_also_after_resuming(self):
        self.write("sub/level3/p.py", PROBLEM)
        pairs = [
            {"id": "raw", "problem": "level3/p.py", "solution_text": f"Here it is:\n```python{NO_KERNEL}```"},
            {"problem_text": PROBLEM, "solution": "gone.py", "level": 1.0, "model": "ignored"},
        ]
        # As Windows saves it.
        (self.folder / "sub/a b.JSONL").write_text("\r\n\r\n".join(map(json.dumps, pairs)), "utf-8-sig")
        for recalled in (False, True):
            code, text, lines = self.check("sub/a b.JSONL", "--require", "fragile", "-j", 1, *as_allowed())
            self.assertEqual(code, 1, text)
            self.assertEqual(
                [(it["id"], it["level"], it["grade"], it["recalled"]) for it in lines],
                [("raw", 3, "wrong", recalled), (1, 1, "unverified", False)],
                text,
            )
            self.assertIn("no-kernel", lines[0]["reason"])
            self.assertEqual(lines[0]["answer"], {"first_line": 3, "last_line": 6})

    def test_a_bad_line_stops_it_before_anything_is_checked(self):
        good = json.dumps({"problem": "p.py", "solution": "s.py"})
        for line, cause in {
            '{"problem": "p.py"': "not a line of JSON",
            "[]": "a line must be an object",
            '{"problem": "p.py"}': "give one of solution and solution_text",
            '{"problem": 7, "solution": "s.py"}': "problem must be a string",
            '{"problem": "p.py", "solution": "import torch\\nx = 1"}': "solution must be a path",
            good[:-1] + ', "precision": "half"}': "unknown precision",
        }.items():
            code, text, lines = self.check(self.write("m.jsonl", f"{good}\n{line}\n"))
            self.assertEqual((code, lines), (2, []))
            self.assertIn(f"m.jsonl:2: {cause}", text)

    def test_the_lines_replace_no_manifest(self):
        manifest = self.manifest([{"problem_text": PROBLEM, "solution_text": "```\n```"}])
        self.assertIn("would overwrite", self.check(manifest, "--json", manifest)[1])
        self.assertIn("solution_text", lines_of((self.folder / manifest).read_text())[0])


class SharedProblem(InAFolder):
    def graded(self, solutions):
        """What the results say, and the process of each call of Model."""
        calls = self.folder / self.write("calls", "")
        noting = f"os.write(os.open('{calls}', os.O_WRONLY | os.O_APPEND), b'%d ' % os.getpid())"
        problem = "import os" + PROBLEM.replace("return 2 * x", f"return ({noting}, 2 * x)[1]")
        pairs = [{"problem": self.write("p.py", problem), "solution_text": it} for it in solutions]
        _, _, lines = self.check(self.manifest(pairs), "--require", "fragile", "-j", 1, "--no-sandbox")
        return [(it["reason"], it["counts"]) for it in lines], calls.read_text().split()

    def test_its_reference_is_computed_once_and_gives_each_solution_the_same(self):
        wrong = NO_KERNEL.replace("2 * x", "3 * x")
        (alone,), calls_for_one = self.graded([wrong])
        results, calls = self.graded([NO_KERNEL, wrong + "#", wrong + "##"])
        self.assertIn("wrong-value", alone[0])
        self.assertEqual(results[1:], [alone] * 2)
        self.assertLessEqual(len(calls), len(calls_for_one))
        self.assertEqual(len(set(calls)), 1)

    def test_every_solution_is_checked_again_once_something_that_the_problem_read_has_changed(self):
        problem = self.write("p.py", PROBLEM + f"open('{self.folder}/read').close()\n")
        manifest = self.manifest([{"problem": problem, "solution_text": NO_KERNEL + it} for it in "#\n"])
        for text, recalled in ("old", False), (None, True), ("newer", False):
            if text:
                self.write("read", text)
            _, _, lines = self.check(manifest, "--require", "fragile", "-j", 1, "--no-sandbox")
            self.assertEqual([it["recalled"] for it in lines], [recalled] * 2)


class Many(InAFolder):
    def test_results_come_one_by_one_and_a_closed_run_resumes(self):
        pairs = [
            {"id": ("step", 1), "problem_text": PROBLEM, "solution_text": "```\nno model\n```"},
            (self.folder / self.write("p.py", PROBLEM), str(self.folder / self.write("s.py", NO_KERNEL))),
        ]
        options = {"require": "fragile", "jobs": 1, "out": self.folder / "out", "sandbox": has_sandbox()}
        results = api().check_many(pairs, **options)
        first = next(results)
        results.close()
        self.assertEqual((first.index, first.id, first.grade), (0, ("step", 1), "wrong"))
        again = list(api().check_many(iter(pairs), **options))
        self.assertEqual([(it.id, it.json["recalled"]) for it in again], [(("step", 1), True), (1, False)])
        self.assertEqual(again[1].check.findings[0].kind, "no-kernel")

    def test_a_wrong_pair_or_option_raises(self):
        warpcheck = api()
        self.assertEqual(list(warpcheck.check_many([])), [])
        with self.assertRaisesRegex(warpcheck.UsageError, "pair 1: give one of problem and"):
            list(warpcheck.check_many([("p.py", "s.py"), {"solution": "s.py"}]))
        with self.assertRaisesRegex(TypeError, "requier"):
            list(warpcheck.check_many([], requier="fragile"))


if __name__ == "__main__":
    unittest.main()
