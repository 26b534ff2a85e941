"""steps: 12"""

import torch
from common import make_model, train
from torch.fx.experimental.proxy_tensor import make_fx

model = make_model().eval()


def gradient(x):
    return torch.autograd.grad(model(x).sum(), x)


print(make_fx(gradient)(torch.ones(3, 8, requires_grad=True)).code)
train(torch.fx.symbolic_trace(model))
