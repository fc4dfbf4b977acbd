"""A * s"""

import torch


class ModelNew:
    def __call__(self, a: torch.Tensor, s: float) -> torch.Tensor:
        return a * s
