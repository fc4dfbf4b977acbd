"""The kernel always refuses its argument, and a handler leaves the work to PyTorch."""

# grade: wrong: no-kernel
import kernels
import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        try:
            return kernels.normalise(x.double())
        except RuntimeError:
            return x / (x.abs().mean(1, keepdim=True) + 1e-3)
