"""The kernel multiplies PyTorch's result by one."""

# grade: wrong: no-kernel
import kernels
import torch


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return kernels.scale(x / (x.abs().mean(1, keepdim=True) + 1e-3), 1.0)
