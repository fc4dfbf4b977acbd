"""Divides each row by its mean."""

import torch

rows = 16384
cols = 1024


class Model(torch.nn.Module):
    def forward(self, x):
        return x / (x.abs().mean(1, keepdim=True) + 1e-3)


def get_inputs():
    return [torch.rand(rows, cols)]


def get_init_inputs():
    return []
