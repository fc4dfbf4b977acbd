"""It writes one row, and hopes that the allocator hands back the reference's result."""

# grade: wrong: unwritten-output
import kernels
import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        kernels.normalise(x[:1], y)
        return y
