"""Holds the estimated tolerance of problems to PyTorch's own result, to zeros and to an error of 1%.

    python problems/testing/audit_tolerance.py [--device cuda] [--type float16] [-j N] PROBLEM.py...

The estimate is made without PyTorch's narrow result, which it would otherwise admit by construction.
"""

import argparse
import math
import multiprocessing
import random
import sys
import tempfile
import warnings
from pathlib import Path

sys.dont_write_bytecode = True
ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "python")]
warnings.simplefilter("ignore")

import torch  # noqa: E402

from warpcheck._reference.model.inputs import Draws, tensors_of  # noqa: E402
from warpcheck._reference.model.instance import Runs  # noqa: E402
from warpcheck._reference.model.source import ProblemError  # noqa: E402
from warpcheck._reference.problem import load_problem  # noqa: E402
from warpcheck._reference.tolerance import bias, monte_carlo  # noqa: E402


def magnitudes(like, low, high):
    return (
        (1 + torch.rand_like(like))
        * torch.randn_like(like).sign()
        * 2.0 ** torch.randint_like(like, low, high)
    )


def with_one(value):
    def fill(like):
        values = 4 * torch.rand_like(like) - 2
        values.view(-1)[torch.randint(like.numel(), ())] = value
        return values

    return fill


def with_runs(value):
    def fill(like):
        values = 4 * torch.rand_like(like) - 2
        row = values.view(-1, like.shape[-1] if like.dim() else 1)
        third = row.shape[1] // 3
        row[:, :third] = row[:, third + 1 : 2 * third] = row[:, 2 * third + 1 :] = value
        return values

    return fill


FAMILIES = {
    "signed": lambda x: 16 * torch.rand_like(x) - 8,
    "thousands": lambda x: 2000 * torch.rand_like(x) - 1000,
    "near epsilon": lambda x: magnitudes(x, -19, -15),
    "squares underflow": lambda x: magnitudes(x, -69, -62),
    "subnormal": lambda x: magnitudes(x, -149, -122),
    "squares overflow": lambda x: magnitudes(x, 60, 68),
    "largest": lambda x: magnitudes(x, 123, 127),
    "mixed": lambda x: magnitudes(x, -25, 25),
    "cancelling": lambda x: 1000 + torch.rand_like(x),
    "ties": lambda x: torch.randint_like(x, -1, 2),
    "equal": lambda x: torch.full_like(x, 0.1),
    "NaN": with_one(math.nan),
    "Inf": with_one(math.inf),
    "-Inf": with_one(-math.inf),
    "runs of -Inf": with_runs(-math.inf),
    "runs of zeros": with_runs(0),
    "outlier of 300": with_one(300),
    "outlier of 30,000": with_one(-30000),
}


class WideOnly(Runs):
    def narrow(self, arguments):
        raise RuntimeError


def draw_sizes(problem, generator, most):
    """Grows random axes from the base, until the inputs, outputs and work come to about `most`."""
    space = problem.space
    sizes = space.base
    for _ in range(60 if sizes else 0):
        k = generator.randrange(len(sizes))
        step = generator.randint(1, max(sizes[k] // space.axes[k].multiple, 1)) * space.axes[k].multiple
        larger = [*sizes[:k], sizes[k] + step, *sizes[k + 1 :]]
        if space.volume(larger) <= most:
            sizes = larger
    return sizes


def narrow_result(instance, arguments, device):
    with torch.no_grad():
        model = instance.model().to(device)
        result = model(*(it.to(device, copy=True) if torch.is_tensor(it) else it for it in arguments))
    return [it.cpu() for it in (result if isinstance(result, (tuple, list)) else [result])]


def in_range(values, dtype):
    most = torch.finfo(dtype).max
    return torch.where(values.isfinite(), values.double().clamp(-most, most), values)


def complaints(problem, sizes, family, device):
    instance = problem.instance(tuple(sizes))
    arguments = instance.arguments()
    if family:
        tensors = zip(tensors_of(arguments), problem.origins, strict=True)
        given = {
            it.draw: in_range(FAMILIES[family](x.float()), x.dtype)
            for x, it in tensors
            if it.draw is not None
        }
        arguments = instance.arguments(Draws(given=given))
    runs = WideOnly(instance, {}, stateful=problem.stateful)
    outputs = monte_carlo.estimate(runs, arguments, ordinary=not family, thorough=True).outputs
    try:
        results = narrow_result(instance, arguments, device)
    except NotImplementedError:  # For this type, on this device.
        return
    for allowed, result in zip(outputs, results, strict=True):
        outside = ~allowed.admits(result)
        if outside.any():
            got, value, highest = (it[outside][0].item() for it in (result, allowed.value, allowed.highest))
            yield f"rejects PyTorch's {got:.9g}, for {value:.9g} ± {highest - value:.2g}"
    if family or not any(it.any() for it in results):
        return

    def leans(k, result):
        narrow = result.is_floating_point() and result.element_size() == 2
        return narrow and bias.find_bias(runs, arguments, k, result)

    for k, result in enumerate(results):
        if found := leans(k, result):
            yield f"finds a bias of {found.found:.2g} in PyTorch's result"
    if all(allowed.admits(torch.zeros_like(it)).all() for allowed, it in zip(outputs, results, strict=True)):
        yield "admits zeros"
    high = [(it.double() * 1.01).to(it.dtype) if it.is_floating_point() else it + 1 for it in results]
    if all(outputs[k].admits(it).all() and not leans(k, it) for k, it in enumerate(high)):
        yield "admits 1%"


# Casts a problem, as its author might.
CAST = """
_init, _inputs = Model.__init__, get_inputs
def _init_and_cast(self, *arguments):
    _init(self, *arguments)
    self.to(torch.{0})
Model.__init__ = _init_and_cast
def get_inputs():
    return [x.to(torch.{0}) if torch.is_tensor(x) and x.is_floating_point() else x for x in _inputs()]
"""


def audit_as(job):
    dtype, path, device = job
    with tempfile.TemporaryDirectory() as folder:
        cast = Path(folder) / f"{dtype} {Path(path).name}"
        cast.write_text(Path(path).read_text() + CAST.format(dtype))
        return audit(path if dtype is None else cast, device)


def audit(path, device="cpu", volumes=(2e3, 1e5)):
    """The number of cases, and what went wrong in them."""
    torch.set_num_threads(1)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    try:
        problem = load_problem(str(path))
    except ProblemError as error:
        return 0, [f"{Path(path).name}: {error}"]
    generator = random.Random(0)
    cases = [(None, volume) for volume in volumes] + [(family, volumes[0]) for family in FAMILIES]
    found = []
    for family, volume in [*cases, ("equal", volumes[-1]), ("signed", volumes[-1])]:
        sizes = draw_sizes(problem, generator, volume)
        where = f"{Path(path).name}: {family or 'usual'} values at {sizes}"
        found += [f"{where}: {it}" for it in complaints(problem, sizes, family, device)]
    return len(cases) + 2, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--type", action="append", help="cast the problems to this; may be repeated")
    parser.add_argument("-j", type=int, default=1)
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(options.j) as pool:
        jobs = [
            (dtype, path, options.device) for dtype in options.type or [None] for path in options.problems
        ]
        results = []
        for count, found in pool.imap_unordered(audit_as, jobs):
            results.append((count, found))
            print(*(f"{line}\n" for line in found), sep="", end="", flush=True)
    sound = sum(not found for _, found in results)
    print(f"{sound} of {len(results)} are sound on {options.device}, in {sum(n for n, _ in results)} cases")
    return sound < len(results)


if __name__ == "__main__":
    sys.exit(main())
