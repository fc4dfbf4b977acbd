"""The reference's side of specs: what it makes of their inputs, sizes, choices, laws and mistakes."""

import itertools
import math
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

import torch  # noqa: E402

import warpcheck  # noqa: E402
from warpcheck._reference.model.source import ProblemError, Slip  # noqa: E402
from warpcheck._reference.specs.combinations import covering  # noqa: E402
from warpcheck._reference.specs.laws import Inapplicable, Observed  # noqa: E402
from warpcheck._reference.specs.spec_file import SpecFile  # noqa: E402
from warpcheck._specs.declaration import SpecError  # noqa: E402

FOLDER = tempfile.TemporaryDirectory()
NUMBERS = itertools.count()
BODY_LINE, REFERENCE_LINE, SPEC_LINE = 3, 4, 5


def spec_file(body, reference="x", sizes="n=1024", arguments="x", options="", top=""):
    path = Path(FOLDER.name, f"spec{next(NUMBERS)}.py")
    path.write_text(
        f"import torch; from warpcheck import *; {top}\n"
        f"def inputs({sizes}):\n    {body}\n"
        f"def plain({arguments}): return {reference}\n"
        f"@spec(inputs, reference=plain, {options})\ndef it({arguments}): pass\n"
    )
    return SpecFile(str(path))


def problem(*args, **kwargs):
    file = spec_file(*args, **kwargs)
    return file.problem("it", [0] * len(file.outline("it")["choices"]))


def described(body, **kwargs):
    return problem(body, **kwargs).description["arguments"]


def allowed(of, *arguments, sizes=None, allow=()):
    options = {"ordinary": True, "thorough": True, "allowed": allow}
    return of.estimate(sizes or of.space.base, arguments, {}, **options).outputs[0]


class Inputs(unittest.TestCase):
    def test_a_draw_that_is_cast_scaled_or_viewed_stays_plain(self):
        for text, usual in {
            "torch.randn(n, device='cuda').to(torch.bfloat16).cuda()": (-2, 2),
            "1 - torch.rand(n) / 4": (0.75, 1),
            "torch.empty(n).uniform_(3, 5)": (3, 5),
            "torch.randn(n).to(torch.float8_e4m3fn)": (-2, 2),
            "torch.randint(-128, 128, (n,), dtype=torch.int8)": (-128, 127),
            "torch.full((n,), 7)": (7, 7),
        }.items():
            (x,) = described(f"return {text}", reference="x.float()")
            self.assertEqual((x["structured"], x["usual"]), (False, usual), text)

    def test_a_range_that_follows_a_size_is_not_plain(self):
        for text in (
            "torch.randn(n) / n",
            "torch.randint(0, n, (n,))",
            "torch.randn(n).abs()",
            "torch.arange(n)",
        ):
            self.assertTrue(described(f"return {text}")[0]["structured"], text)

    def test_an_input_follows_those_that_it_is_computed_from(self):
        body = "x, w = torch.randn(n), torch.randn(n); return x, w, x * w"
        of = problem(body, arguments="x, w, y")
        self.assertEqual([it["structured"] for it in of.description["arguments"]], [False, False, True])
        raw = torch.tensor([1.0, 2, 3, 4, 9, 9])
        self.assertEqual(of.structured([2], 2, raw, large=False).tolist(), [3, 8])

    def test_inputs_that_share_a_hidden_draw_agree(self):
        of = problem("a = torch.rand(n); return a.cos(), a.sin()", arguments="x, y")
        raw = torch.tensor([0.3, 1.5, 2.5, 9, 9, 9])
        x, y = of.structured([3], 0, raw[:3], large=False), of.structured([3], 1, raw, large=False)
        torch.testing.assert_close(x * x + y * y, torch.ones(3))

    def test_a_view_keeps_its_strides(self):
        of = problem("return torch.randn(n, 6).chunk(2, 1)", arguments="x, y")
        self.assertEqual(of.shapes([5])["views"], [((6, 1), 0), ((6, 1), 3)])
        self.assertEqual(
            [(it["has_view"], it["structured"]) for it in of.description["arguments"]], [(True, False)] * 2
        )

    def test_offsets_ascend_to_the_total_and_have_no_stand_in(self):
        of = problem("return offsets(k, n)", sizes="k=64, n=4096")
        self.assertTrue(of.description["arguments"][0]["exact"])
        for pattern in "", "ends", "repeats", "sorted":
            found = of.structured(
                [40, 1000], 0, torch.zeros(41), large=False, arrangements=[pattern]
            ).tolist()
            self.assertEqual((found, found[0], found[-1]), (sorted(found), 0, 1000))
            self.assertLess(len(set(found)), 41)

    def test_indices_take_their_ends_and_only_the_named_sentinels(self):
        of = problem("return indices(n, 50, also=[-7])")
        self.assertEqual(of.description["arguments"][0]["patterns"], ["ends", "repeats", "sorted"])
        found = set(of.structured([90], 0, torch.zeros(90), large=False, arrangements=["ends"]).tolist())
        self.assertLessEqual({-7, 0, 49}, found)
        self.assertLessEqual(found, {-7, *range(50)})

    def test_only_a_free_float_is_varied(self):
        kinds = [
            it["kind"]
            for it in described(
                "return torch.randn(n), 2.0, n**-0.5, p, 0.25",
                sizes="n=1024, p=one_of(0.5)",
                arguments="x, free, scale, p, q",
                reference="x.quantile(q) * free * scale * p",
            )
        ]
        self.assertEqual(kinds, ["tensor", "scalar", "literal", "literal", "literal"])

    def test_lists_keywords_and_options_of_any_type_nest_again(self):
        body = "return {'xs': [torch.randn(n), (torch.randn(n), None)], 'act': act}"
        of = problem(body, "act(xs[0] + xs[1][0])", "n=64, act=one_of(torch.relu, torch.tanh)", "xs, act")
        self.assertEqual(
            [it["name"] for it in of.description["arguments"]], ["xs[0]", "xs[1][0]", "xs[1][1]"]
        )
        found = allowed(of, torch.tensor([1.0, -5, 2]), torch.ones(3), None)
        self.assertEqual(found.value.tolist(), [2, 0, 3])


class Sizes(unittest.TestCase):
    def test_limits_hold_and_zero_needs_no_minimum(self):
        of = problem(
            "return torch.randn(m, n)", sizes="m=size(64, min=2), n=size(64, multiple_of=8, max=100)"
        )
        self.assertEqual(
            [(it.least, it.multiple, it.most) for it in of.space.axes], [(2, 1, None), (8, 8, 96)]
        )
        self.assertEqual(of.shapes([2, 0])["inputs"], [(2, 0)])
        for sizes in [1, 8], [2, 12], [2, 104]:
            self.assertRaises(ValueError, of.shapes, sizes)

    def test_sizes_are_moved_to_meet_a_constraint(self):
        for constraint, wanted, repaired in (
            ("a % b == 0", [18, 5], [18, 6]),
            ("a == b", [1025, 2], [1025, 1025]),
            ("a == 2 * b", [600, 1], [600, 300]),
            ("a % 64 == 0", [1000, 7], [1024, 7]),
            ("b <= a", [7, 50], [7, 7]),
        ):
            sizes = "a=256, b=256" if constraint == "a == b" else "a=256, b=128"
            of = problem(f"assume({constraint}); return torch.randn(a, b)", sizes=sizes)
            self.assertEqual(of.space.repair(wanted, 0), repaired, constraint)

    def test_sizes_that_the_reference_rejects_are_named_and_a_slip_is_no_rejection(self):
        of = problem("return torch.randn(n)", "x.view(2, -1) if len(x) != 50 else y")
        self.assertIn("n=1 (RuntimeError", of.description["declared"]["rejection"])
        self.assertRaises(Slip, of.shapes, [50])

    def test_a_reference_that_needs_values_has_shapes_at_any_size(self):
        reference = "torch.stack([x[a:b].sum(0) for a, b in zip(at.tolist(), at[1:].tolist())])"
        of = problem("return torch.randn(n, 5), offsets(k, n)", reference, "k=64, n=1 << 24", "x, at")
        self.assertEqual(of.shapes([1 << 20, 1 << 30])["outputs"], [[1 << 20, 5]])
        self.assertEqual(of.space.steps.powers, [1, 0])


class Choices(unittest.TestCase):
    def test_every_valid_pair_of_options_is_in_a_combination(self):
        counts = [3, 2, 2, 4, 2]
        rows, _ = covering(counts, lambda it: it[:2] != (2, 1))
        found = {pair for row in [(0,) * 5, *rows] for pair in itertools.combinations(enumerate(row), 2)}
        self.assertEqual(len(found), sum(a * b for a, b in itertools.combinations(counts, 2)) - 1)
        self.assertLess(len(rows), 20)

    def test_an_assumption_drops_a_combination_or_moves_its_nominal_sizes(self):
        body = "assume(not (a and b)); assume(n <= 256 or not b); return torch.randn(n)"
        file = spec_file(body, sizes="n=1024, a=one_of(False, True), b=one_of(False, True)")
        self.assertEqual(file.outline("it")["others"], [(0, 1), (1, 0)])
        self.assertIsNone(file.problem("it", [1, 1]))
        self.assertEqual(file.problem("it", [0, 1]).space.axes[0].nominal, 256)


class Tolerance(unittest.TestCase):
    def test_what_is_written_to_out_is_rounded_and_the_rest_may_stay_unwritten(self):
        of = problem(
            "return torch.rand(n, n), torch.empty(n + 1)",
            "[torch.sum(x, 1, out=y[1:])][:0]",
            arguments="x, y",
        )
        self.assertEqual(of.description["partly_written"], [True])
        found = allowed(of, torch.ones(500, 500), torch.full((501,), 96.0), sizes=[500])
        self.assertEqual((found.lowest[0], found.highest[0]), (math.inf, -math.inf))
        self.assertTrue(found.admits(torch.full((501,), 500.01)).all())
        self.assertFalse(found.admits(torch.full((501,), 501.0))[1:].any())

    def test_each_allowance_admits_its_own_error_and_no_other(self):
        x = torch.rand(3, 3, generator=torch.Generator().manual_seed(0)) + 0.5
        for reference, allowance, other in ("x @ x", "tf32", "fast-math"), ("x.tanh()", "fast-math", "tf32"):
            of = problem("return torch.rand(n, n)", reference)
            result = eval(reference) * (1 + 2**-12)
            self.assertTrue(allowed(of, x, allow=[allowance]).admits(result).all(), allowance)
            self.assertFalse(allowed(of, x, allow=[other]).admits(result).any(), allowance)
            self.assertFalse(allowed(of, x, allow=[allowance]).admits(result * 1.01).any(), allowance)

    def test_arithmetic_on_a_float_may_be_in_float32(self):
        of = problem("return torch.rand(n), 0.999", "x / (1 - beta**3)", arguments="x, beta")
        beta, x = torch.tensor(0.999), torch.ones(3)
        found = allowed(of, x, beta.item())
        self.assertTrue(found.admits(x / (1 - (beta**3).nextafter(x[0]))).all())
        self.assertFalse(found.admits(x / (1 - beta**3) * 1.01).any())

    def test_an_integer_is_open_where_its_cast_overflows(self):
        of = problem("return torch.randn(n)", "x.to(torch.int8)")
        found = allowed(of, torch.tensor([math.nan, 300, 5]))
        self.assertEqual(found.admits(torch.tensor([-128, 127, 6])).tolist(), [True, True, False])

    def test_a_reference_that_uses_autograd_has_the_tolerance_of_a_gradient(self):
        gradient = "torch.autograd.functional.vjp(lambda x: torch.layer_norm(x, x.shape), x, dy)[1]"
        of = problem("return torch.randn(n), torch.randn(n)", gradient, arguments="x, dy")
        found = allowed(of, torch.tensor([-0.04]), torch.tensor([0.39]), sizes=[1])
        self.assertEqual([found.admits(torch.tensor(it)).item() for it in (2e-6, 0.1)], [True, False])

    def test_the_greatest_8_bit_float_is_judged(self):
        of = problem("return torch.randn(n)", "x.clamp(-448, 448).to(torch.float8_e4m3fn)")
        found = allowed(of, torch.tensor([1000, 100, 1.0]))
        self.assertEqual(found.admits(torch.tensor([448, 96, 1.0])).tolist(), [True] * 3)
        self.assertEqual(found.admits(torch.tensor([224, 64, 0.0])).tolist(), [False] * 3)

    def test_a_last_cast_to_8_bits_must_round_to_nearest_and_an_earlier_one_may_not(self):
        x = torch.linspace(-2, 2, 1001)
        right, scaled = (x.mul(it).to(torch.float8_e4m3fn).float() for it in (3, 3.03))
        last = allowed(problem("return torch.randn(n)", "(x * 3).to(torch.float8_e4m3fn)"), x)
        self.assertTrue(last.admits(right).all())
        self.assertTrue(last.admits((x / (1 / 3)).to(torch.float8_e4m3fn).float()).all())
        self.assertFalse(last.admits(scaled).all())
        again = "((x * 3).to(torch.float8_e4m3fn).float() * 0.7).to(torch.float8_e4m3fn)"
        earlier = allowed(problem("return torch.randn(n)", again), x)
        for between in right, 3 * x:
            self.assertTrue(earlier.admits((between * 0.7).to(torch.float8_e4m3fn).float()).all())

    def test_integers_that_no_double_holds_are_our_limit(self):
        for body, reference in (
            ("torch.randint(0, 2**62, (n,))", "x & 7"),
            ("torch.randint(9, 99, (n,))", "x << 55"),
        ):
            with self.assertRaisesRegex(ProblemError, "past 2") as raised:
                problem(f"return {body}", reference)
            self.assertTrue(raised.exception.our_limit)
        problem("return torch.randint(9, (n,))", "x.masked_fill(x >= 0, -(2**63))")


class Laws(unittest.TestCase):
    def breach(self, of, x, *outputs, factor=1):
        seen = Observed([x], outputs[:1], outputs[1:], factor)
        return of.laws.breach(0, [len(x)], seen, ordinary=False)

    def test_a_breach_names_its_element(self):
        of = problem("return torch.randn(n, n)", "x.triu()", options="laws=[laws.upper_triangular]")
        self.assertIsNone(self.breach(of, torch.ones(2, 2), torch.ones(2, 2).triu()))
        self.assertIn("result[1, 0] is 1", self.breach(of, torch.ones(2, 2), torch.ones(2, 2)))

    def test_linearity_is_held_between_two_calls(self):
        of, x = problem("return torch.randn(n)", "3 * x", options="laws=[laws.linear_in('x')]"), torch.ones(2)
        self.assertIsNone(self.breach(of, x, 3 * x, -3 * x, factor=-1))
        self.assertIn("with x times -1", self.breach(of, x, 3 * x, 3 * x, factor=-1))

    def test_a_law_says_nothing_where_the_reference_breaks_it(self):
        of = problem("return torch.randn(n)", "x.exp()", options="laws=[lambda y, x: (y > 0).all()]")
        self.assertEqual(self.breach(of, torch.ones(2), torch.zeros(2)), "it does not hold")
        self.assertRaises(Inapplicable, self.breach, of, torch.full((2,), -1000.0), torch.zeros(2))


class Mistakes(unittest.TestCase):
    def expect(self, text, line, *args, our_limit=False, **kwargs):
        with self.assertRaises(ProblemError) as raised:
            problem(*args, **kwargs)
        self.assertIn(text, str(raised.exception))
        self.assertEqual((raised.exception.line, raised.exception.our_limit), (line, our_limit))

    def test_each_is_told_at_its_line(self):
        draw = "return torch.randn(n)"
        self.expect("reference fails", REFERENCE_LINE, draw, "x.no_such_method()")
        self.expect(
            "reference fails", REFERENCE_LINE, f"{draw}, torch.randn(n + 1)", "x + y", arguments="x, y"
        )
        self.expect("do not meet this assumption", BODY_LINE, f"assume(n % 2 == 0 and n % 2 == 1); {draw}")
        self.expect("NameError", BODY_LINE, "return torch.randn(m)")
        self.expect("cannot take the inputs", SPEC_LINE, f"{draw}, 1")
        self.expect("must return tensors", SPEC_LINE, draw, "1.0")
        self.expect("must return the arguments", SPEC_LINE, "torch.randn(n)")
        self.expect(
            "reference itself breaks", SPEC_LINE, draw, "-x.abs()", options="laws=[laws.non_negative]"
        )
        self.expect("linear_in names y", SPEC_LINE, draw, options="laws=[laws.linear_in('y')]")
        self.expect("returns None", SPEC_LINE, draw, options="laws=[lambda y, x: None]")
        self.expect("no result", SPEC_LINE, "return torch.randn(n, requires_grad=True)", "x.detach() + 1")
        self.expect("torch.empty", SPEC_LINE, "return torch.empty(n)", "x + 1")
        self.expect("no_such_module", 1, draw, "no_such_module.f(x)", top="import no_such_module")

    def test_our_own_limits_are_none(self):
        draw = "return torch.randn(n)"
        self.expect("depend on the values", SPEC_LINE, draw, "x[x > -0.5]", our_limit=True)
        self.expect("out of PyTorch", REFERENCE_LINE, draw, "torch.tensor(sum(x.tolist()))", our_limit=True)
        self.expect("random", SPEC_LINE, draw, "x * torch.rand_like(x)", our_limit=True)

    def test_a_declaration_is_checked_as_it_is_made(self):
        for text in textwrap.dedent("""
            size(12, multiple_of=8)
            size(64, max=32)
            size(2.5)
            one_of()
            spec(lambda: 0, allow="ftz")
            spec(lambda: 0, laws=["non_negative"])
            spec(lambda n: 0)(print)
            """).split("\n")[1:-1]:
            with self.subTest(text), self.assertRaises(SpecError):
                eval(f"warpcheck.{text}", {"warpcheck": warpcheck})


if __name__ == "__main__":
    unittest.main()
