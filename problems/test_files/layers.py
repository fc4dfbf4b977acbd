"""A problem with a list of tensors, dropout, state between calls, and sizes inside get_inputs."""

import torch
from torch import nn
from torch.utils.cpp_extension import load


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout(0.25)
        self.calls = 0

    def forward(self, pair):
        self.calls += 1
        return self.dropout(pair[0] * pair[1]).relu() + self.calls


def get_inputs():
    length = 4096
    return [[torch.randn(length), torch.randn(length)]]


kernels = load("spec_kernels", ["KERNELS"])


class ModelNew(Model):
    def forward(self, pair):  # The solution's.
        self.calls += 1
        return self.dropout(kernels.multiply(pair[0], pair[1])).relu() + self.calls
