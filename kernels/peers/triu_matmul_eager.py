"""triu(A @ B)"""

import torch


class ModelNew:
    def __call__(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return torch.triu(a @ b)
