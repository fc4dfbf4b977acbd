"""Computes calls of one operator with real PyTorch: run_pytorch.py OPERATOR CALLS RESULTS.

A call is one line each for its dtype, its sizes, its scalars and its arrays, then a line "end". A result is
one line for each output.
"""

import sys
from pathlib import Path

import torch


def compute(
    op: str, sizes: list[int], scalars: list[float], arrays: list[torch.Tensor]
) -> list[torch.Tensor]:
    if op == "triu_matmul":
        a, b = (array.reshape(sizes * 2) for array in arrays)
        return [torch.triu(a @ b)]
    if op == "scalar_mul":
        return [arrays[0] * scalars[0]]
    if op == "triplet_loss":
        return [torch.nn.TripletMarginLoss(scalars[0])(*(array.reshape(sizes) for array in arrays))]
    if op == "triu_indices":
        n, first, count = sizes
        return list(torch.triu_indices(n, n)[:, first : first + count])
    raise ValueError(f"no PyTorch definition of {op}")


def numbers(line: str) -> list[float]:
    return [float(word) for word in line.split()]


def main(op: str, calls: str, results: str) -> None:
    torch.set_num_threads(1)
    with Path(results).open("w") as out:
        for call in Path(calls).read_text().split("end\n")[:-1]:
            dtype, sizes, scalars, *arrays = call.splitlines()
            tensors = [torch.tensor(numbers(array), dtype=getattr(torch, dtype)) for array in arrays]
            for output in compute(op, [int(size) for size in sizes.split()], numbers(scalars), tensors):
                print(*output.flatten().tolist(), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
