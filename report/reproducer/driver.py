import atexit
import importlib.util
import itertools
import math
import os
import runpy
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
nan, inf = math.nan, math.inf

# An index; the lowest and highest finite value other than zero; and bits for NaN, +Inf, -Inf, +0 and -0.
Allowed = tuple[int, float, float, int]


def load(source: bytes) -> Any:
    """Imports the solution from a file, as it would be where it came from."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    path = Path(folder, "solution.py")
    path.write_bytes(source)
    spec = importlib.util.spec_from_file_location("solution", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules["solution"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_specs(file: bytes, package_folder: bytes) -> Any:
    """A spec finds its sources from where it lies, and needs warpcheck's Python package, though no check."""
    path = os.fsdecode(file)
    sys.path[:0] = [os.path.dirname(path), os.fsdecode(package_folder)]
    calling, declaration = (
        importlib.import_module(f"warpcheck._specs.{it}") for it in ("calling", "declaration")
    )
    specs = declaration.specs_of(runpy.run_path(path, run_name="specs"), path)
    return lambda name, *form: calling.FlatCall(specs[name], *form)


def view(dtype: Any, shape: Sequence[int], strides: Sequence[int], offset: int, storage: int) -> Any:
    """What the view leaves out of its storage is far from any of its values."""
    return torch.full((storage,), 111, dtype=dtype, device=DEVICE).as_strided(shape, strides, offset)


def fill(
    tensor: Any, values: Sequence[float], planted: Sequence[tuple[int, float]] = (), upper: bool = False
) -> None:
    """`values` repeat. An `upper` matrix has zeros below its diagonal."""
    if tensor.numel() == 0:
        return
    dense = torch.tensor(values, dtype=torch.float64).to(DEVICE, tensor.dtype)
    dense = dense.repeat(-(-tensor.numel() // len(values)))[: tensor.numel()]
    for index, value in planted:
        dense[index] = value
    dense = dense.view(tensor.shape).triu() if upper else dense.view(tensor.shape)
    own = tuple(slice(0, 1) if stride == 0 else slice(None) for stride in tensor.stride())
    tensor[own].copy_(dense[own])


def part(model: Any, path: str) -> Any:
    for name in path.split("."):
        model = getattr(model, name)
    return model


class Manner(NamedTuple):
    """Heads the arguments if they nest in lists, or if the problem's dropout is to keep every element."""

    nesting: Any
    dropouts: int


def nested(nesting: Any, flat: Sequence[Any]) -> Any:
    if isinstance(nesting, dict):
        return {key: nested(it, flat) for key, it in nesting.items()}
    return flat[nesting] if isinstance(nesting, int) else type(nesting)(nested(it, flat) for it in nesting)


def keep_all_in_dropout() -> None:
    def dropout(x: Any, p: float, train: bool) -> Any:
        return x / (1 - p) if train else x

    for module, name in itertools.product((torch, torch._VF), ("dropout", "feature_dropout")):
        vars(module).update({name: dropout, f"{name}_": lambda x, *rest: x.copy_(dropout(x, *rest))})


def call(model: Any, side_stream: bool, *arguments: Any, **keywords: Any) -> list[Any]:
    if side_stream and DEVICE != "cpu":
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            outputs = [it if it is None else it.clone() for it in call(model, False, *arguments, **keywords)]
        stream.synchronize()
        return outputs
    if arguments and isinstance(manner := arguments[0], Manner):
        arguments = nested(manner.nesting, arguments[1:]) if manner.nesting else arguments[1:]
        if manner.dropouts:
            keep_all_in_dropout()
    result = model(*arguments, **keywords)
    return list(result) if isinstance(result, (tuple, list)) else [result]


def freeze_all_but(model: Any, leaves: Sequence[Sequence[Any]]) -> None:
    wanted = {id(leaf) for each in leaves for leaf in each}
    for parameter in model.parameters() if isinstance(model, torch.nn.Module) else ():
        parameter.requires_grad_(parameter.requires_grad and id(parameter) in wanted)


def gradients(
    results: Sequence[Any], upstream: Sequence[Any], leaves: Sequence[Sequence[Any]], required: Sequence[bool]
) -> list[Any]:
    """One for each list of leaves, which together stand for one of the problem's tensors."""
    outputs, weights = zip(
        *(it for it in zip(results, upstream, strict=True) if it[1] is not None), strict=True
    )
    wanted = [leaf for each in leaves for leaf in each if leaf.requires_grad]
    found = dict(zip(wanted, torch.autograd.grad(outputs, wanted, weights, allow_unused=True), strict=True))
    totals = []
    for each, needed in zip(leaves, required, strict=True):
        parts = [found[leaf].flatten() for leaf in each if found.get(leaf) is not None]
        zeros = [torch.zeros_like(leaf) for leaf in each[:1] if needed and leaf.requires_grad]
        totals.append(sum(parts or zeros) if parts or zeros else None)
    return totals


def accepts(value: float, low: float, high: float, specials: int) -> bool:
    if math.isnan(value):
        return bool(specials & 1)
    if math.isinf(value):
        return bool(specials & (2 if value > 0 else 4))
    if value == 0:
        return bool(specials & (8 if math.copysign(1, value) > 0 else 16))
    return low <= value <= high


def count_misplaced(name: str, output: Any, order: Sequence[int]) -> int:
    """`order` is the memory format that the problem promises: the dimensions from the outermost."""
    if output.dim() != len(order) or output.permute(order).is_contiguous():
        return 0
    print(f"{name} has strides {output.stride()}, expected its dimensions in the order {order}")
    return 1


def count_biased(name: str, output: Any, most: float, elements: Sequence[Allowed]) -> int:
    """Holds the mean relative error to `most`. An element counts for more as its range is narrower."""
    errors = weights = 0.0
    values = output.reshape(-1)[[element[0] for element in elements]].tolist()
    for value, (_, low, high, _) in zip(values, elements, strict=True):
        if low < high and low * high > 0:
            weight = ((high + low) / (high - low)) ** 2
            errors += weight * (2 * value / (high + low) - 1)
            weights += weight
    if abs(errors) <= most * weights:
        return 0
    print(f"{name} is off by {errors / weights:+.2%} on average, expected {most:.2%} at most")
    return 1


def count_wrong(name: str, output: Any, dtype: Any, shape: Sequence[int], elements: Sequence[Allowed]) -> int:
    faults = []
    if output.dtype != dtype or list(output.shape) != list(shape):
        faults.append(f"{name} is {output.dtype} {list(output.shape)}, expected {dtype} {list(shape)}")
    if elements and output.numel() == math.prod(shape):
        values = output.reshape(-1)[[element[0] for element in elements]].tolist()
        for value, (index, low, high, specials) in zip(values, elements, strict=True):
            if not accepts(value, low, high, specials):
                special = nan if specials & 1 else inf if specials & 2 else -inf
                expected = f"from {low} to {high}" if low < high else low if low == high else special
                faults.append(f"{name}.flatten()[{index}] is {value}, expected {expected}")
    for fault in faults[:10]:
        print(fault)
    return len(faults)
