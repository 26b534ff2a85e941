"""steps: 12"""

import torch
from common import compiled, make_model, train
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = make_model()

    def forward(self, x):
        return self.layers(torch.Tensor.to(x, torch.float32)).cpu()


model = Net()
model.layers[0].register_forward_hook(lambda module, inputs, output: output * 2)
train(compiled(model, fullgraph=True))
