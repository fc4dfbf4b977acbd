"""The reference's Python on small problems: sizes, structure, windows, and the tolerance from both sides."""

import itertools
import math
import sys
import tempfile
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

import torch  # noqa: E402
from testing.audit_tolerance import WideOnly, audit  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

from warpcheck._common.lazy_torch import on_meta  # noqa: E402
from warpcheck._reference.model.instance import Runs  # noqa: E402
from warpcheck._reference.model.source import ProblemError  # noqa: E402
from warpcheck._reference.problem import load_problem  # noqa: E402
from warpcheck._reference.sizes.built_in import find_built_in  # noqa: E402
from warpcheck._reference.sizes.windows import find_windows  # noqa: E402
from warpcheck._reference.tolerance.bias import find_bias  # noqa: E402
from warpcheck._reference.tolerance.monte_carlo import estimate  # noqa: E402

FOLDER = tempfile.TemporaryDirectory()


def write(
    forward, inputs="torch.rand(rows, cols)", constants="rows, cols = 4096, 393216", layer="None", more=""
):
    path = Path(FOLDER.name) / "problem.py"
    path.write_text(
        "import torch\nfrom torch import nn\nimport torch.nn.functional as F\n"
        "class Model(nn.Module):\n"
        f"    def __init__(self): super().__init__(); self.layer = {layer}\n"
        f"    def forward(self, x, y=None): return {forward}\n"
        f"{constants}\n"
        f"def get_inputs(): return [{inputs}]\n"
        f"def get_init_inputs(): return []\n{more}"
    )
    return str(path)


def problem(*args, **kwargs):
    return load_problem(write(*args, **kwargs))


def windows_of(of):
    return find_windows(of.space, of.effects)


def allowed(of, *arguments, ordinary=False):
    return of.estimate(of.space.base, arguments, {}, ordinary=ordinary, thorough=True).outputs[0]


CONVOLUTION = {
    "forward": "self.layer(x)",
    "inputs": "torch.rand(batch, channels, length)",
    "constants": "batch, channels, filters, length = 64, 32, 48, 131072\nwindow, stride, groups = 5, 2, 4",
    "layer": "nn.Conv1d(channels, filters, window, stride, groups=groups)",
}


class Sizes(unittest.TestCase):
    def test_lengths_and_channels_vary_and_settings_stay(self):
        space = problem(**CONVOLUTION).space
        found = {it.name: (it.least, it.multiple, it.of_parameters) for it in space.axes}
        wanted = {
            "batch": (1, 1, False),
            "channels": (4, 4, True),
            "filters": (4, 4, True),
            "length": (5, 1, False),
        }
        self.assertEqual(found, wanted)
        self.assertEqual(space.kept, ["window", "stride", "groups"])

    def test_sizes_inside_get_inputs_vary_too(self):
        of = problem("x @ y", "torch.rand(64, 2 * k), torch.rand(2 * k, 300) * 5", "k = 128")
        self.assertEqual([it.name for it in of.space.axes], ["k", "get_inputs.1", "get_inputs.2"])
        self.assertEqual(of.shapes([3, 5, 7])["inputs"], [(5, 6), (6, 7)])

    def test_sizes_inside_get_inputs_stay_if_spelt_out_indices_need_them(self):
        for bound, names in ("50", ["n"]), ("1", ["n", "get_inputs.1"]):
            of = problem("x[y]", f"torch.randn(50, 2), torch.randint(0, {bound}, (n,))", "n = 64")
            self.assertEqual([it.name for it in of.space.axes], names)

    def test_so_do_those_of_a_tuple_that_also_reads_a_variable(self):
        of = problem("x", "torch.rand(shape)", "n = 8\nshape = (n, 3, 224)")
        self.assertEqual(of.shapes([2, 7])["inputs"], [(2, 3, 7)])

    def test_a_list_of_tensors_is_flat_in_a_case(self):
        of = problem("x[0] - x[1]", "[torch.rand(n), torch.rand(n)]", "n = 128")
        self.assertEqual([it["name"] for it in of.description["arguments"]], ["", "x[0]", "x[1]"])
        arguments = of.arguments([1], [torch.tensor([5.0]), torch.tensor([3.0])], [])
        self.assertEqual(allowed(of, *arguments).value.tolist(), [2])

    def test_computed_constants_follow(self):
        of = problem("x", "torch.rand(*shape)", "n = 8 * 1024\nshape = (n, 2 * n)")
        self.assertEqual(of.shapes([3])["inputs"], [(3, 6)])

    def test_sizes_that_must_be_equal_are_one(self):
        of = problem("x * y", "torch.rand(a, *b), torch.rand(a)", "a = 512\nb = (512,)")
        self.assertEqual(of.shapes([7])["inputs"], [(7, 7), (7,)])

    def test_a_size_that_only_grows_with_another_is_one_with_it(self):
        layer = "nn.Conv1d(ins, outs, 1, groups=ins)"
        of = problem("self.layer(x)", "torch.rand(2, ins, 2)", "ins = 64\nouts = 64", layer=layer)
        self.assertEqual(of.shapes([3])["outputs"], [[2, 3, 2]])

    def test_sizes_that_add_are_not_multiplied_at_the_nominal_size(self):
        space = problem("torch.cat([x, y])", "torch.rand(a), torch.rand(b)", "a = 4096\nb = 8192").space
        self.assertLess(space.volume([4096, 8192]), 4 * (4096 + 8192))

    def test_a_model_that_looks_at_values_runs_at_sizes_that_fit(self):
        of = problem("x / x.max().item()")
        self.assertEqual(of.shapes([2, 5])["outputs"], [[2, 5]])

    def test_a_file_with_a_solution_runs_only_what_the_problem_needs(self):
        of = problem("x", more="built = 1 / 0\nclass ModelNew:\n    def forward(self): return built")
        self.assertEqual(len(of.space.axes), 2)

    def test_thorough_windows_see_a_dependence_on_position_that_starts_far_in(self):
        far = problem(
            constants="n = 65536", inputs="torch.rand(n)", forward="torch.cat([x[:32768], 0 * x[32768:]])"
        )
        self.assertTrue(windows_of(far))
        self.assertEqual(find_windows(far.space, far.effects, thorough=True), [])
        near = problem(**CONVOLUTION)
        self.assertEqual(find_windows(near.space, near.effects, thorough=True), windows_of(near))

    def test_a_constructor_may_read_a_schedule(self):
        layer = "[it.item() for it in torch.linspace(1, 2, 3)]"
        of = problem("torch.cat([x[0, :2], torch.linspace(0, 1, 5)]) * self.layer[1]", layer=layer)
        self.assertEqual(of.shapes([4096, 393216])["outputs"], [[7]])

    def test_a_convolution_has_its_shape_with_no_room_for_its_weight(self):
        def shape(x, weight, bias, transposed, groups, device):
            tensors = [torch.empty(it, device=device) for it in (x, weight, bias)]
            arguments = [*tensors, [2, 1], [1, 0], [1, 2], transposed, [0, 0], groups]
            try:
                return on_meta(torch.ops.aten.convolution.default, arguments, {}).shape
            except RuntimeError:
                return None

        weights = (4, 3, 3, 3), (6, 2, 3, 3), (3, 3, 3, 3)
        for case in itertools.product([(2, 6, 7, 9), (2, 3, 7, 2)], weights, (4, 6), (False, True), (1, 2)):
            self.assertEqual(shape(*case, "meta"), shape(*case, "cpu"), case)
        wide = 1 << 20
        self.assertEqual(shape((1, wide, 7, 9), (wide, wide, 3, 3), wide, False, 1, "meta"), (1, wide, 4, 5))

    def test_the_rules_for_shapes_agree_with_pytorch(self):
        aten, none = torch.ops.aten, (None, None)
        calls = [
            (aten.native_batch_norm, *none, *none, True, 0.1, 1e-5),
            (aten.native_layer_norm, [7, 9], *none, 1e-5),
            (aten.native_group_norm, *none, 2, 6, 5 * 7 * 9, 3, 1e-5),
            (aten.max_pool3d_with_indices, [2, 3, 2], [2, 2, 1], [1, 0, 0], [1, 1, 2], True),
            (aten.max_pool3d_with_indices, [2]),
            (aten.logsumexp, [1, -1], True),
            (aten.logsumexp, [2]),
            (aten.roll, [1, -2], [1, 3]),
            (aten._safe_softmax, -1),
            (aten.hardswish,),
            (aten.flip, [1]),
        ]
        for operator, *rest in calls:
            x = torch.ones(2, 6, 5, 7, 9, dtype=torch.float64)
            results = on_meta(operator.default, (x.to("meta"), *rest), {}), operator.default(x, *rest)
            found, wanted = ([(it.shape, it.stride(), it.dtype) for it in tree_leaves(of)] for of in results)
            self.assertEqual(found, wanted, operator)
        with self.assertRaises(RuntimeError):
            on_meta(aten.native_layer_norm.default, (x.to("meta"), [7], *none, 1e-5), {})

    def test_sizes_are_built_in_if_the_code_that_runs_spells_them_out(self):
        of = problem(constants="n = 48\nm = 4096", inputs="torch.rand(n, m)", forward="x[:, 96:] * 2")
        for code, axes in {
            "f(256, 0.3)": [],
            "f(n)": [0],
            "f(4000.0)": [1],
            "f('i / (1 << 12) // of 48 rows')": [1],
            "f(5.086e-6)": [0, 1],
            "rows = 48\ndef get_inputs(): return rows, 4096": [],
            "rows = 48\ncount = rows * 2**12\nf(count)": [0, 1],
            "int rows = 0x30;": [0],
        }.items():
            self.assertEqual(find_built_in(of.space, [code]), axes, code)
        self.assertEqual(find_built_in(of.space, ["import config", "ROWS = 48"]), [0])
        pooled = problem(
            "self.layer(F.avg_pool1d(x, 64))", constants="rows, cols = 48, 64", layer="nn.Linear(1, 5)"
        )
        self.assertEqual(find_built_in(pooled.space, ["f(48)"]), [0])

    def test_a_window_of_a_convolution_needs_a_margin(self):
        windows = {it.output_dim: it[1:5] for it in windows_of(problem(**CONVOLUTION))}
        self.assertEqual(windows, {0: ([(0, 0)], 1, 1, 0), 2: ([(0, 2)], 2, 1, 4)})

    def test_there_is_no_window_along_a_softmax_a_scan_or_a_triangle(self):
        for forward, dims in ("x.softmax(1)", [0]), ("x.cumsum(0)", [1]), ("x.triu()", []):
            self.assertEqual([it.output_dim for it in windows_of(problem(forward))], dims, forward)


class Settings(unittest.TestCase):
    def problem(self, parameters, arguments, forward):
        path = Path(write("x"))
        path.write_text(
            "import torch\nclass Model(torch.nn.Module):\n"
            f"    def __init__(self, {parameters}): super().__init__(); vars(self).update(locals())\n"
            f"    def forward(self, x, shift=1): return {forward}\n"
            "rows, cols, step, unused = 64, 4096, 2, 7\n"
            f"def get_inputs(): return [torch.rand(rows, cols)]\n"
            f"def get_init_inputs(): return [{arguments}]\n"
        )
        return load_problem(str(path))

    def test_are_the_arguments_that_are_no_sizes(self):
        of = self.problem("n, every, dim, pad=(0, 1)", "cols, step, 1", "x[:, :: self.every].sum(self.dim)")
        found = {it.name: it.others for it in of.space.settings}
        self.assertEqual(list(found), ["step", "dim", "pad[0]", "pad[1]", "shift"])
        self.assertEqual((found["dim"], of.space.kept), ([0, -1, -2], ["unused"]))
        shapes = of.shapes([5, 12, 3, 0, 0, 4, 2])
        self.assertEqual(shapes["outputs"], [[4]])
        self.assertEqual(shapes["constructor"], ["12", "3", "0", "**{'pad': (0, 4, )}"])
        self.assertEqual(shapes["forward"], ["", "**{'shift': 2}"])

    def test_a_constant_that_the_model_reads_for_itself_is_kept(self):
        of = self.problem("every", "step", "x[:, :: self.every] * step")
        self.assertEqual(of.space.kept, ["step", "unused"])


class Inputs(unittest.TestCase):
    def test_chosen_values_keep_the_structure(self):
        of = problem("x", "(lambda a: a + a.T)(torch.rand(n, n, device='cuda'))", "n = 4096")
        made = of.structured([2], 0, torch.tensor([1.0, -2.0, 5.0, 4.0]), large=False)
        self.assertEqual(made.tolist(), [[2, 3], [3, 8]])

    def test_labels_stay_in_range_and_need_no_other_input(self):
        of = problem("F.cross_entropy(x, y)", "torch.rand(rows, cols), torch.randint(0, cols, (rows,))")
        labels = of.structured([1000, 1 << 30], 1, torch.zeros(1000), large=True)
        self.assertTrue(1 << 29 < labels.max() < 1 << 30)

    def test_sentinels_are_those_that_the_model_names_and_accepts(self):
        for forward, sentinels in (
            ("F.cross_entropy(x, y.view(-1))", {-100}),
            ("F.cross_entropy(x, y, ignore_index=-7)", {-7}),
            ("x.gather(1, y.clamp(min=0)[:, None]) * (y >= 0)[:, None]", {-1}),
            ("x.gather(1, y[:, None]) * (y != -1)[:, None]", set()),
            ("F.embedding(y, x.T)", set()),
        ):
            of = problem(forward, "torch.rand(rows, cols), torch.randint(cols, (rows,))")
            labels = of.structured([50, 9], 1, torch.zeros(50), large=False, arrangements=["sentinels"])
            self.assertEqual(set(labels[labels < 0].tolist()), sentinels, forward)

    def test_patterns_keep_what_get_inputs_makes_of_a_draw(self):
        of = problem("x * y", "torch.rand(rows), 2 * torch.randint(5, 900, (rows,))", "rows = 4096")
        ends, repeats, ascending = (
            of.structured([60], 1, torch.zeros(60), large=False, arrangements=[it]).tolist()
            for it in ("ends", "repeats", "sorted")
        )
        self.assertEqual((min(ends), max(ends)), (10, 1798))
        self.assertLessEqual(len(set(repeats)), 3)
        self.assertEqual(ascending, sorted(ascending))


class BadProblems(unittest.TestCase):
    def expect(self, words, line, our_limit, *args, **kwargs):
        with self.assertRaisesRegex(ProblemError, words) as caught:
            problem(*args, **kwargs)
        self.assertEqual((caught.exception.line, caught.exception.our_limit), (line, our_limit))

    def test_name_their_cause_and_line(self):
        self.expect("SyntaxError", 6, False, "x +")
        self.expect("importing the problem fails: NameError", 7, False, "x", constants="rows = gone")
        self.expect("fails on the problem's own inputs", 6, False, "x @ x")
        self.expect("defines no Model", 0, False, "x", more="del Model")
        self.expect("must return a tensor", 0, False, "None")

    def test_a_random_result_is_our_limit(self):
        self.expect("random", 0, True, "x * torch.rand_like(x)")


class Tolerance(unittest.TestCase):
    def test_admits_pytorch_and_rejects_zeros_and_one_percent(self):
        forwards = ["x.softmax(1)", "x @ x.T", "F.gelu(x)", "x / x.norm(dim=1, keepdim=True)", "x.argmax(1)"]
        forwards += [
            "F.layer_norm(x, x.shape[1:])",
            "x.cumprod(1)",
            "x.var(1)",
            "x.mul_(3).exp().log1p().mean()",
        ]
        for forward in forwards:
            self.assertEqual(audit(write(forward))[1], [], forward)

    def test_admits_a_sum_in_order_and_rejects_a_dropped_term(self):
        x = torch.full((1, 2000), 0.1)
        in_order = torch.zeros(1)
        for term in x[0]:
            in_order += term
        within = allowed(problem("x.sum(1)"), x)
        self.assertTrue(within.admits(in_order).all())
        self.assertFalse(within.admits(x[:, 1:].sum(1)).any())

    def test_holds_a_small_value_to_its_own_size(self):
        x = torch.tensor([[0.0, -40.0]])
        self.assertEqual(
            allowed(problem("x.softmax(1)"), x).admits(torch.tensor([[1.0, 0.0]])).tolist(), [[True, False]]
        )

    def test_admits_either_of_two_tied_indices_and_no_other(self):
        within = allowed(problem("x.argmax(1)"), torch.tensor([[0.0, 2.0, 2.0, 1.0]]))
        self.assertEqual(
            [within.admits(torch.tensor([k])).item() for k in range(4)], [False, True, True, False]
        )

    def test_admits_both_sides_of_a_threshold_only_next_to_it(self):
        within = allowed(problem("(x.sum(1) > 1).float()"), torch.tensor([[0.3, 0.7], [0.3, 0.71]]))
        self.assertEqual(within.admits(torch.zeros(2)).tolist(), [True, False])
        self.assertEqual(within.admits(torch.ones(2)).tolist(), [True, True])

    def test_admits_an_overflow_that_some_order_has(self):
        within = allowed(problem("x.sum(1)"), torch.tensor([[3e38, -3e38, 3e38], [1.0, 2.0, 3.0]]))
        self.assertEqual(within.admits(torch.full((2,), math.inf)).tolist(), [True, False])

    def test_a_nan_must_come_through_unless_a_zero_meets_it(self):
        self.assertFalse(allowed(problem("x.relu()"), torch.tensor([[math.nan]])).admits(torch.zeros(1, 1)))
        product = problem("x @ y", "torch.rand(n, n), torch.rand(n, n)", "n = 64")
        within = allowed(product, torch.eye(2), torch.tensor([[1.0, 2.0], [3.0, math.nan]]))
        self.assertEqual(
            within.admits(torch.tensor([[1.0, 2.0], [3.0, 4.0]])).tolist(), [[True, True], [True, False]]
        )

    def test_an_infinity_may_outlast_a_nan_that_a_zero_meets(self):
        of = problem("x @ y", "torch.rand(rows, rows), torch.rand(rows, rows)", "rows = 64")
        result = allowed(of, torch.tensor([[-math.inf, 0], [1, 1]]), torch.tensor([[1, 1], [math.nan, 1]]))
        self.assertEqual(result.admits(torch.full((2, 2), -math.inf))[:, 0].tolist(), [True, False])

    def test_a_deep_network_admits_sums_in_turn_and_no_wrong_epsilon(self):
        block = "nn.Linear(16, 16), nn.BatchNorm1d(16), nn.ReLU()"
        layers = f"nn.Sequential(*(it for _ in range(8) for it in ({block})))"
        of = problem("self.layer(x)", "torch.rand(n, 16)", "n = 20000", layers)
        x, network = torch.rand(20000, 16), of.instance((20000,)).model().layer
        found = of.estimate([20000], [x], {}, ordinary=True, thorough=True).outputs[0]

        def in_turn(eps):
            def mean(values):  # PyTorch's own cumsum adds in float64.
                return torch.from_numpy(values.numpy().cumsum(0)[-1]) / len(values)

            y = x
            for linear in network[::3]:
                y = linear(y).detach()
                y = ((y - mean(y)) / (mean((y - mean(y)) ** 2) + eps).sqrt()).relu()
            return y

        self.assertEqual(of.space.axes[0].least, 16)
        self.assertTrue(found.admits(in_turn(1e-5)).all())
        self.assertFalse(found.admits(in_turn(1e-3)).all())

    def test_attention_may_give_nan_where_every_score_is_minus_infinity(self):
        of = problem(
            "F.scaled_dot_product_attention(x, y, y)",
            "torch.rand(1, 1, rows, 1), torch.rand(1, 1, rows, 1)",
            "rows = 64",
        )
        result = allowed(of, torch.tensor([-math.inf, 1]).view(1, 1, 2, 1), torch.ones(1, 1, 2, 1))
        self.assertEqual(result.admits(torch.tensor(math.nan)).flatten().tolist(), [True, False])

    def test_a_long_product_beside_a_short_one_makes_no_tree_sum_the_standard(self):
        of = problem("torch.cat([x @ x.T, x[:, :1] @ x[:, :1]])", "torch.rand(1, rows)", "rows = 64")
        self.assertEqual(
            of.estimate([9999], [torch.rand(1, 9999)], {}, ordinary=True, thorough=False).tree_share, 8 / 9
        )

    def test_a_variance_in_one_pass_will_do_on_ordinary_values_only(self):
        of = problem("F.layer_norm(x, x.shape[1:])")
        x = 300 + torch.rand(50, 8, generator=torch.Generator().manual_seed(0))
        mean = x.mean(1, keepdim=True)
        one_pass = (x - mean) / ((x * x).mean(1, keepdim=True) - mean * mean + 1e-5).sqrt()
        self.assertTrue(allowed(of, x, ordinary=True).admits(one_pass).all())
        self.assertFalse(allowed(of, x).admits(one_pass).all())

    def test_follows_the_problem_s_type(self):
        x = torch.tensor([[0.3337, 0.9001]])
        self.assertFalse(allowed(problem("x.exp()"), x).admits(x.exp().half()).any())
        in_half = allowed(problem("x.exp()", "torch.rand(rows, cols).half()"), x.half())
        self.assertTrue(in_half.admits(x.half().exp()).all())
        self.assertFalse(in_half.admits(x.exp() * 1.01).any())

    def test_an_infinity_may_become_nan_in_a_sum_only(self):
        x = torch.tensor([[1, -math.inf]])
        for forward, admitted in ("x.sum(1)", True), ("x * 2", False), ("x.log_softmax(1)", False):
            within = allowed(problem(forward), x)
            self.assertEqual(within.admits(torch.tensor(math.nan)).flatten()[-1], admitted, forward)
            self.assertTrue(within.admits(torch.tensor(-math.inf)).flatten()[-1], forward)


RMS = "(lambda w: w * (w.pow(2).mean(1, keepdim=True) + 1e-5).rsqrt())(x.float())"


class RealTypes(unittest.TestCase):
    HALF = "torch.rand(rows, cols).half()"

    def test_a_16_bit_overflow_is_wrong_where_the_reference_has_none(self):
        x = torch.tensor([[300.0, 1, -2]]).half()
        forwards = [f"{RMS}.to(x.dtype)", f"{RMS}.type_as(x)", "F.rms_norm(x, x.shape[1:])", "x.norm(dim=1)"]
        forwards += ["F.layer_norm(x, x.shape[1:])", "(x * 100).repeat(1, 9).mean(1)", "x.std(1)"]
        for forward in forwards:
            within = allowed(problem(forward, self.HALF), x)
            for overflowed in 0, math.inf:
                self.assertFalse(within.admits(torch.tensor(overflowed)).any(), forward)

    def test_a_kernel_may_overflow_where_the_reference_does(self):
        x = torch.tensor([[300.0, 1, -2]]).half()
        within = allowed(problem("x * x.pow(2).mean(1).rsqrt()", "torch.rand(1, cols).half()"), x)
        self.assertTrue(within.admits(torch.zeros(1, 3)).all())

    def test_a_cast_rounds_and_float32_arithmetic_does_not(self):
        x = torch.rand(1, 999, generator=torch.Generator().manual_seed(0)).half()
        rounded = x.float().exp().half()
        for forward, admitted in (
            ("x.float().exp()", False),
            ("x.double().exp().float()", False),
            ("x.float().exp().to(x.dtype).float()", True),
            ("x.float().exp().to(x).float()", True),
            ("x.new_empty(x.shape).copy_(x.float().exp()).float()", True),
            ("(x.exp() * torch.tensor(1.0)).float()", True),
        ):
            of = problem(forward, self.HALF)
            runs = WideOnly(of.instance(tuple(of.space.base)), {}, stateful=False)
            within = estimate(runs, [x], ordinary=True, thorough=True).outputs[0]
            self.assertEqual(within.admits(rounded).all(), admitted, forward)

    def test_the_model_sees_the_limits_of_its_real_type(self):
        within = allowed(problem("x + torch.finfo(x.dtype).eps", self.HALF), torch.zeros(1, 1).half())
        self.assertEqual(within.value.item(), 2**-10)


class Bias(unittest.TestCase):
    def bias(self, forward, x, result):
        of = problem(forward, "torch.rand(rows, cols).bfloat16()")
        runs = Runs(of.instance(tuple(of.space.base)), {}, stateful=False)
        return find_bias(runs, [x], 0, result.bfloat16())

    def values(self, *shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(0)).bfloat16()

    def test_one_percent_either_way_is_found(self):
        x = self.values(64, 200)
        for forward in f"{RMS}.to(x.dtype)", "x * 0.3", "F.silu(x)", "x.softmax(1)":
            exact = eval(forward, {"x": x.float(), "F": torch.nn.functional})
            self.assertIsNone(self.bias(forward, x, exact), forward)
            for factor in 1.01, 0.99:
                self.assertAlmostEqual(self.bias(forward, x, exact * factor).found, factor - 1, 3, forward)

    def test_a_rounded_factor_and_a_rounded_constant_are_no_bias(self):
        x = self.values(1, 9999)
        worst = 1 + 2**-8 - 2**-20
        self.assertIsNone(self.bias(f"(x.float() * {worst} * {worst}).to(x.dtype)", x, x))

    def test_many_shared_roundings_of_the_model_s_own_are_no_bias(self):
        x = self.values(1, 9999)
        x[0, 0] = 1
        factor = "(x[:, :1] + 0.0038)"
        self.assertIsNone(self.bias(f"x * {factor} * {factor} * {factor} * {factor}", x, x))

    def test_equal_elements_count_as_one(self):
        x = torch.ones(99, 99).bfloat16()
        self.assertIsNone(self.bias("x.exp().exp()", x, x.float().exp().exp() * 1.01))


if __name__ == "__main__":
    unittest.main()
