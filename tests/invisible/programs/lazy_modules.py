"""steps: 12"""

import torch
from common import train
from torch import nn

model = nn.Sequential(nn.LazyLinear(4), nn.LazyBatchNorm1d(), nn.LazyLinear(1)).to(torch.float32).cpu()
model(torch.randn(4, 8))
train(model)
