"""steps: 12"""

import torch
from common import make_model, train

model = make_model()


def penalised(x):
    output = model(x.requires_grad_())
    (slope,) = torch.autograd.grad(output.sum(), x, create_graph=True)
    return output + slope.norm()


train(model, forward=penalised)
