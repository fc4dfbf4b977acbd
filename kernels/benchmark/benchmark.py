#!/usr/bin/env python3
"""Times the kernels beside their peers, measures their errors, and prints the tables of docs/kernels.md.

Needs a GPU with 24 GiB, nvcc, and a CUDA build of PyTorch. Each result is checked at its timed size.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from device import Device

FLOAT, DOUBLE = torch.float32, torch.float64
ROUNDOFF = {FLOAT: 2.0**-24, DOUBLE: 2.0**-53}

Draw = Callable[[torch.Tensor], object]
VALUES: dict[str, Draw] = {
    "uniform": lambda x: x.uniform_(),
    "normal": lambda x: x.normal_(),
    "2^±30": lambda x: x.normal_().mul_(torch.empty_like(x).uniform_(-30, 30).exp2_()),
}


@dataclass(frozen=True)
class Case:
    shape: tuple[int, ...]
    dtype: torch.dtype = FLOAT
    offset: int = 0  # How many elements into its allocation each array starts.
    values: str = "uniform"

    def empty(self, *shape: int) -> torch.Tensor:
        return torch.empty(math.prod(shape) + self.offset, dtype=self.dtype, device="cuda")[
            self.offset :
        ].view(shape)

    def draw(self, *shape: int) -> torch.Tensor:
        tensor = self.empty(*shape)
        VALUES[self.values](tensor)
        return tensor

    def __str__(self) -> str:
        notes = [" × ".join(map(str, self.shape))]
        notes += ["float64"] * (self.dtype == DOUBLE) + ["unaligned"] * (self.offset != 0)
        return ", ".join(notes + [self.values] * (self.values != "uniform"))


@dataclass(frozen=True)
class Row:
    times: list[tuple[float, float]]  # Ours first.
    errors: tuple[float, ...] = ()


def require(condition: object, case: Case, what: str) -> None:
    if not condition:
        raise SystemExit(f"{what} is wrong at {case}")


def matmul(device: Device, case: Case) -> Row:
    (n,) = case.shape
    a, b = case.draw(n, n).triu_(), case.draw(n, n).triu_()
    ours, theirs = case.empty(n, n).fill_(math.nan), case.empty(n, n)
    times = device.time(
        lambda: device.call("triu_matmul", a, b, ours, n),
        lambda: torch.triu(a @ b),
        lambda: device.trmm(a, b, theirs),
    )
    # Float64 needs a better reference than its own product. Its leading 19 bits multiply and add exactly.
    a, b, framework = a.double(), b.double(), torch.triu(a @ b)
    a_lead, b_lead = (leading_part(x) if case.dtype == DOUBLE else x for x in (a, b))
    lead = a_lead @ b_lead
    rest = a_lead @ (b - b_lead) + (a - a_lead) @ b if case.dtype == DOUBLE else 0
    unit = (a.abs() @ b.abs()).mul_(ROUNDOFF[case.dtype]).clamp_(min=1e-300)
    errors = [(c.double() - lead).sub_(rest).abs_().div_(unit) for c in (ours, framework, theirs)]
    index = torch.arange(n, device="cuda")
    terms = (index - index[:, None] + 1).clamp_(min=0)
    require((errors[0] <= terms + 32).all(), case, "triu_matmul")
    return Row(times, tuple(error.max().item() for error in errors))


def leading_part(x: torch.Tensor) -> torch.Tensor:
    quantum = 2.0 ** (math.ceil(math.log2(x.abs().max().item())) - 19)
    return (x / quantum).round_().mul_(quantum)


def scale(device: Device, case: Case) -> Row:
    x, y = case.draw(*case.shape), case.empty(*case.shape).fill_(math.nan)
    device.call("scalar_mul", x, 3.14, y, x.numel())
    require(torch.equal(y, x * 3.14), case, "scalar_mul")
    return Row(
        device.time(
            lambda: device.call("scalar_mul", x, 3.14, y, x.numel()),
            lambda: torch.mul(x, 3.14, out=y),
            lambda: y.copy_(x),
        )
    )


def loss(device: Device, case: Case) -> Row:
    batch, dim = case.shape
    inputs = [case.draw(batch, dim) for _ in range(3)]
    ours = case.empty(1).fill_(math.nan)
    eager = torch.nn.TripletMarginLoss(1.0)
    torch.compiler.reset()
    compiled = torch.compile(eager, dynamic=False)
    same_bytes = torch.rand(3 * batch * dim, dtype=case.dtype, device="cuda")
    times = device.time(
        lambda: device.call("triplet_loss", *inputs, ours, batch, dim, 1.0),
        lambda: eager(*inputs),
        lambda: compiled(*inputs),
        lambda: device.read(same_bytes),
    )
    want = eager(*(x.double() for x in inputs)).item()
    errors = [
        abs(x.item() - want) / (want * ROUNDOFF[case.dtype])
        for x in (ours, eager(*inputs), compiled(*inputs))
    ]
    # The distances are about sqrt(dim), and cancel.
    require(errors[0] * want <= 16 * (1 + math.sqrt(dim)), case, "triplet_loss")
    return Row(times, tuple(errors) if case.dtype == FLOAT else ())


def indices(device: Device, case: Case) -> Row:
    (n,) = case.shape
    count = n * (n + 1) // 2
    pairs = Case(case.shape, torch.int64, case.offset).empty(2, count).fill_(-1)
    rows, cols = pairs
    device.call("triu_indices", n, 0, count, rows, cols)
    require(torch.equal(pairs, torch.triu_indices(n, n, device="cuda")), case, "triu_indices")
    same_bytes = torch.empty_like(pairs)
    return Row(
        device.time(
            lambda: device.call("triu_indices", n, 0, count, rows, cols),
            lambda: torch.triu_indices(n, n, device="cuda"),
            lambda: same_bytes.zero_(),
        )
    )


def table(
    device: Device, name: str, peers: list[str], measure: Callable[[Device, Case], Row], cases: list[Case]
) -> None:
    """The first case is the nominal one."""
    rows = [measure(device, case) for case in cases]
    with_errors = bool(rows[0].errors)
    columns = ["Size", "Ours, µs", *peers] + ["Worst errors, u"] * with_errors
    print(f"\n### {name}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for case, row in zip(cases, rows, strict=True):
        (ours, spread), *others = row.times
        cells = [str(case), f"{ours:.1f} ± {spread / 2:.1f}"]
        cells += [
            f"{time:.1f} ({time / ours:.3f}×)"
            if 0.9 < time / ours < 1.1
            else f"{time:.1f} ({time / ours:.2f}×)"
            for time, _ in others
        ]
        cells += [" / ".join(f"{error:.1f}" for error in row.errors) or "n/a"] * with_errors
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    device = Device()
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CUDA {torch.version.cuda}")

    cases = [Case((4096,), values=values) for values in VALUES] + [Case((4096,), offset=1)]
    cases += [Case((n,)) for n in (32, 128, 512, 1023, 1024, 2048, 3000, 4095, 4097, 4100, 8192)]
    cases += [Case((n,), DOUBLE) for n in (128, 1024, 4095, 4096)]
    table(device, "triu_matmul", ["`triu(A @ B)`", "cuBLAS `trmm`"], matmul, cases)

    cases = [Case((65536, 16384)), Case((65536, 16384), offset=1), Case((65535, 16383))]
    cases += [Case((count,)) for count in (1000, 1 << 20, (1 << 24) + 1)] + [Case((32768, 16384), DOUBLE)]
    table(device, "scalar_mul", ["`A * s`", "A copy"], scale, cases)

    cases = [Case((32768, 8192)), Case((32768, 8192), offset=1), Case((32768, 8191))]
    cases += [Case((2**28 // dim, dim)) for dim in (1, 3, 128, 20000, 2**17, 2**28)]
    cases += [Case((4096, 512)), Case((32, 128)), Case((16384, 8192), DOUBLE)]
    table(device, "triplet_loss", ["Eager", "`torch.compile`", "One read"], loss, cases)

    cases = [Case((4096,)), Case((4096,), offset=1)] + [Case((n,)) for n in (64, 1024, 4097, 16384)]
    table(device, "triu_indices", ["`torch.triu_indices`", "One write"], indices, cases)


if __name__ == "__main__":
    main()
