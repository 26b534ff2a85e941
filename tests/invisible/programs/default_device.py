"""steps: 12"""

import torch
from common import compiled, make_model, train
from torch import nn


class Norm(nn.Module):
    def forward(self, x):
        return (x.to(torch.float32) * 2).to(x.dtype).cpu() + 1


torch.set_default_device("cpu")
model = nn.Sequential(Norm(), make_model())
train(model, forward=compiled(lambda x: model(x)))
