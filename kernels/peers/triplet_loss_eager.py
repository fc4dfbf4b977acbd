"""Eager PyTorch"""

import torch

ModelNew = torch.nn.TripletMarginLoss
