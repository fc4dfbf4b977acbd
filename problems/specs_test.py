"""The program, at $WARPCHECK, on specs. Variants of corpus/specs change only Python, and share a build."""

import json
import os
import shlex
import subprocess
import unittest

from verdicts_test import ROOT, InAFolder

SPECS = ROOT / "corpus/specs/specs.py"
RIGHT = SPECS.read_text().replace(
    'Path(__file__).with_name("kernels.cu")', repr(str(SPECS.with_name("kernels.cu")))
)


class Variants(InAFolder):
    def varied(self, changes, name="specs.py"):
        text = RIGHT
        for old, new in changes.items():
            self.assertIn(old, text)
            text = text.replace(old, new)
        return self.write(name, text)

    def check(self, changes, *options, cases=24):
        """The exit code, the text, and each spec's part of the report."""
        code, text, files = self.report(
            "check", self.varied(changes), "--cases", cases, "--seed", 1, *options
        )
        return code, " ".join(text.split()), {it["op"]: it for it in files}

    def line_of(self, text):
        return (self.folder / "specs.py").read_text().partition(text)[0].count("\n") + 1


class Right(Variants):
    def test_every_spec_passes_with_values_compared(self):
        code, text, specs = self.check({}, "--domains", "nominal,shapes,values,empty,layout,streams")
        self.assertEqual(code, 0, text)
        self.assertEqual(len(specs), 7)
        for name, each in specs.items():
            self.assertEqual(each["counts"]["shapes"]["compared"] > 0, name != "no_reference", name)
        self.assertIn("only memory, races, launches and laws", specs["no_reference"]["message"])
        self.assertIn("The backward pass ran", text)


class Faults(Variants):
    def test_each_kind_of_argument_shows_its_fault(self):
        changes = {
            "gain.contiguous(), eps)": "gain.contiguous(), eps + (x.dtype == torch.float32))",
            "axpy(n, a, x, y, y)": "axpy(n, a, x, y, x)",
            "axpy(len(x), a": "axpy(len(x) - 1, a",
            "kernels.gather(table, rows)": "kernels.gather(table, rows.abs())",
            "segment_sum(x, offsets)\n": "segment_sum(x, offsets) / (offsets.diff() > 0)\n",
            "upstream.contiguous(), a)": "upstream.contiguous(), b)",
            "kernels.multiply(x, x)": "kernels.multiply(x, x.abs())",
        }
        code, text, specs = self.check(changes, "--domains", "shapes")
        kinds = {name: {it["kind"] for it in each["findings"]} for name, each in specs.items()}
        for name, kind in {
            "rms_norm": "wrong-value",
            "in_place": "input-modified",
            "out_argument": "unwritten-output",
            "gather": "out-of-bounds",
            "segment_sum": "wrong-value",
            "product": "wrong-value",
            "no_reference": "broken-law",
        }.items():
            self.assertIn(kind, kinds[name], text)
        self.assertIn("pair[1].grad", text)
        self.assertEqual(code, 1)

    def test_a_case_keeps_its_choices_and_becomes_a_reproducer(self):
        changes = {"gain.contiguous(), eps)": "gain.contiguous(), eps + (x.dtype == torch.float32))"}
        _, text, specs = self.check(changes, "--op", "rms_norm", "--domains", "shapes")
        (finding,) = specs["rms_norm"]["findings"]
        case = json.loads((self.folder / finding["case"]).read_text())
        self.assertEqual(
            (case["choices"], case["sizes"]), ({"dtype": "torch.float32"}, {"rows": 1, "cols": 8})
        )
        code, text = self.run_program(*shlex.split(finding["replay"])[1:], "--emit", "again.py")
        self.assertEqual(code, 1, text)
        # With PyTorch in the kernels' place, the reproducer needs no GPU.
        call = "kernels.rms_norm(x.contiguous(), gain.contiguous(), eps)"
        for eps, wrong in ("eps + 1", 1), ("eps", 0):
            self.varied({"= load(": "= None and load(", call: f"torch.rms_norm(x, gain.shape, gain, {eps})"})
            ran = subprocess.run(
                [os.environ["WARPCHECK_PYTHON"], "-B", "again.py", "cpu"],
                cwd=self.folder,
                capture_output=True,
                text=True,
            )
            self.assertEqual((ran.returncode, ran.stderr), (wrong, ""), ran.stdout)

    def test_layouts_and_allowances_narrow_what_is_tried(self):
        strided = {"x.contiguous(), gain.contiguous()": "x, gain"}
        self.assertEqual(self.check(strided, "--op", "rms_norm", "--domains", "layout")[0], 1)
        without_nan = {"kernels.axpy(n, a, x, y, y)": "kernels.axpy(n, a, x.nan_to_num(), y, y)"}
        options = "--op", "in_place", "--domains", "values"
        self.assertEqual(self.check(without_nan, *options)[0], 1)
        code, text, _ = self.check(without_nan, *options, "--allow", "finite-only")
        self.assertEqual(code, 0, text)

    def test_pytorch_may_do_any_call_but_the_nominal_one(self):
        call = "kernels.axpy(n, a, x, y, y)"
        options = "--op", "in_place", "--domains", "nominal,shapes"
        code, text, _ = self.check({call: f"{call} if n > 9 else y.add_(a * x)"}, *options)
        self.assertEqual(code, 0, text)
        code, text, _ = self.check({call: "y.add_(a * x)"}, *options)
        self.assertEqual(code, 1, text)
        self.assertIn("no-kernel", text)


class Mistakes(Variants):
    def test_one_is_no_finding_and_leaves_the_other_specs_checked(self):
        changes = {
            "table[rows.clamp(min=0)]": "table[rows.clamp(least=0)]",
            "return kernels.segment_sum(x, offsets)": "return kernels.segment_sum(x)",
            "return kernels.rms_norm(": "kernels.rms_norm(",
        }
        code, text, specs = self.check(changes, "--domains", "shapes", cases=2)
        self.assertEqual(code, 2, text)
        verdicts = {name: (it["verdict"], it["findings"]) for name, it in specs.items()}
        for name in "gather", "segment_sum", "rms_norm":
            self.assertEqual(verdicts.pop(name), ("unusable", []), text)
        self.assertEqual([it for it, _ in verdicts.values()], ["pass"] * 4)
        for wrong in "least=0", "kernels.segment_sum(x)", "@warpcheck.spec(rows_and_gain":
            self.assertIn(f"specs.py:{self.line_of(wrong)}:", text)

    def test_the_nominal_call_tells_shapes_that_disagree_and_any_error(self):
        changes = {
            "return kernels.rms_norm(": "return {}['gain'] + kernels.rms_norm(",
            "kernels.gather(table, rows)": "kernels.gather(table, rows).flatten()",
        }
        for op, words in ("gather", "returns float32[1024, 64], and"), ("rms_norm", "KeyError"):
            code, text, specs = self.check(changes, "--op", op, "--domains", "shapes,nominal", cases=2)
            self.assertEqual((code, specs[op]["findings"]), (2, []), text)
            self.assertIn(words, text)

    def test_an_unknown_option_or_name_is_told(self):
        self.varied({'layouts="rows"': 'layouts="row"'})
        line = self.line_of('layouts="row"')
        _, text, specs = self.check({'layouts="rows"': 'layouts="row"'}, "--domains", "empty", cases=1)
        (unusable,) = [it for it in specs.values() if it["verdict"] == "unusable"]
        self.assertEqual((len(specs), unusable["line"]), (7, line), text)
        self.assertIn("layouts has no 'row'", unusable["message"])
        self.expect_unusable(["check", self.varied({}), "--op", "gatter"], "did you mean gather?")


class Commands(Variants):
    def test_a_campaign_searches_the_choices_and_keeps_a_corpus(self):
        fault = "result if scale is None else Multiply.apply(result, scale + (len(scale) == 777))"
        file = self.varied({"result if scale is None else Multiply.apply(result, scale)": fault})
        options = "--op", "product", "--domains", "shapes"
        code, text = self.run_program(
            "fuzz", file, *options, "--corpus", "found", "--seed", 1, "-j", 1, "--cases", 500, "--first"
        )
        self.assertEqual(code, 1, text)
        self.assertIn("n=777, scaled=True", text)
        # The other specs have no case.
        code, text = self.run_program("corpus", "replay", "found", self.varied({}), *options[2:])
        self.assertEqual(code, 0, text)
        self.assertIn("gather: there is no case for it", text)

    def test_mutants_of_a_backward_pass_die(self):
        options = "--op", "product", "--limit", 6, "--cases", 8, "--min-score", 50, "-j", 1
        code, text = self.run_program("mutate", self.varied({}), *options)
        self.assertEqual(code, 0, text)


class Pytest(Variants):
    def test_each_spec_is_a_named_test(self):
        file = self.varied(
            {"kernels.multiply(x, x)": "kernels.multiply(x, x[1:].clone())"}, "test_kernels.py"
        )
        pytest = [
            os.environ["WARPCHECK_PYTHON"],
            "-m",
            "pytest",
            "-p",
            "warpcheck._pytest.plugin",
            "-q",
            file,
        ]
        listed = subprocess.run(
            [*pytest, "--collect-only"], cwd=self.folder, capture_output=True, text=True
        ).stdout
        self.assertEqual(listed.split()[:2], [f"{file}::rms_norm", f"{file}::in_place"])
        ran = subprocess.run([*pytest, "-k", "no_reference"], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(ran.returncode, 1, ran.stdout)
        self.assertIn("out-of-bounds", ran.stdout)


if __name__ == "__main__":
    unittest.main()
