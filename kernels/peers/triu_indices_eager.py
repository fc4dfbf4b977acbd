"""torch.triu_indices"""

import torch


class ModelNew:
    def __call__(self, n: int, first: int, count: int) -> torch.Tensor:
        if first != 0 or count != n * (n + 1) // 2:
            raise ValueError("PyTorch gives only the whole triangle")
        return torch.triu_indices(n, n, device="cuda")
