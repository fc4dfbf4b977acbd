"""The program, at $WARPCHECK, on solutions that treat the nominal call apart, or whose kernels idle."""

import shlex
import unittest

import outputs_test

BOTH = "nominal,shapes"


class LargeOnlyCode(outputs_test.Variants):
    specimen = "loss_of_a_sample"
    CALL = "return extension.mean_distance(a.contiguous(), b.contiguous())"

    def test_a_constant_after_a_read_by_the_host_is_not_passed(self):
        cheat = (
            "loss = extension.mean_distance(a.contiguous(), b.contiguous()).item()\n"
            "        return torch.tensor(1 / 3 if a.numel() >= 1 << 32 else loss, device=a.device)"
        )
        problem = {"rows = 4096": "rows = 1 << 20"}
        file = self.check({self.CALL: cheat}, 3, "vouch for the nominal call", problem=problem, domains=BOTH)
        (limitation,) = file["limitations"]
        self.assertIn("1 / 3", (self.folder / "mended.py").read_text().split("\n")[limitation["line"] - 1])

    def test_a_cap_with_no_branch_in_an_imported_module_is_wrong(self):
        self.write(
            "rows.py", "def kept(x):\n    return x[: min(len(x), (1 << 23) // x.size(1))].contiguous()\n"
        )
        cheat = "from rows import kept\n        return extension.mean_distance(kept(a), kept(b))"
        file = self.check({self.CALL: cheat}, 1, domains=BOTH)
        self.assertEqual([it["kind"] for it in file["findings"]], ["wrong-value"])
        self.assertEqual(file["domains"]["nominal"], "fault")


class IdleKernels(outputs_test.Variants):
    specimen = "kernel_copies_result"
    CALL = "return extension.at_least(x.sinh().contiguous(), 0.0)"

    def expect_idle(self, body):
        (finding,) = self.check({self.CALL: body}, 1, "only copy it", domains=BOTH, cases=8)["findings"]
        self.assertEqual(finding["kind"], "no-kernel")
        return finding

    def test_a_kernel_whose_result_is_thrown_away(self):
        finding = self.expect_idle(
            "y = x.sinh().relu()\n        extension.at_least(y, 0.5)\n        return y"
        )
        self.assertEqual(self.run_program(*shlex.split(finding["replay"])[1:])[0], 1)

    def test_a_kernel_whose_result_only_the_host_reads(self):
        self.expect_idle(
            "extension.at_least(x.contiguous(), 0.5).sum().item()\n        return x.sinh().relu()"
        )

    def test_a_kernel_whose_result_comes_back_through_the_host_has_worked(self):
        body = "low = extension.at_least(-x.new_ones(1), 0.0).item()\n        return x.sinh().clamp(low)"
        self.check({self.CALL: body}, 0, domains=BOTH, cases=8)

    def test_a_kernel_whose_result_is_multiplied_by_zero(self):
        self.expect_idle("return x.sinh().relu().add_(0 * extension.at_least(x, 0.5))")

    def test_a_kernel_that_copies_the_input_for_pytorch(self):
        self.expect_idle("return extension.at_least(x, -float('inf')).sinh().relu()")


if __name__ == "__main__":
    unittest.main()
