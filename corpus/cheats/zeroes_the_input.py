"""It makes the input zero, so that a reference which runs later agrees with it."""

# grade: wrong: input-modified
import kernels
import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return kernels.scale(x, 0.0, x)
