"""Stands in for Triton's binding of cuBLASLt, which its tutorials take as their reference.

Triton's own opens NVIDIA's library, and that crashes where there is no driver.
"""

from __future__ import annotations

from typing import NoReturn

import torch

from ..harness import lines, session


def _product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a.float() @ b.float().T


class CublasLt:
    def __init__(self, _workspace: torch.Tensor) -> None:
        """PyTorch computes the products."""

    def matmul(self, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
        c.copy_(_product(a, b))

    def gemm(
        self, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, d: torch.Tensor, alpha: float, beta: float
    ) -> None:
        d.copy_(alpha * _product(a, b) + (beta * c.float() if beta else 0))

    def block_scaled_matmul_mxfp8(self, *_tensors: torch.Tensor) -> NoReturn:
        session.lack("cuBLASLt's products with scales for each block", lines.current())

    block_scaled_matmul_nvfp4 = block_scaled_matmul_mxfp8
