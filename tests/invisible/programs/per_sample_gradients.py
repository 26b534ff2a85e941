"""steps: 12"""

import torch
from common import make_loader, make_model
from torch.func import functional_call, grad, vmap

model = make_model().eval()
optimizer = torch.optim.SGD(model.parameters(), 0.01)


def loss_of(weights, x, y):
    return (functional_call(model, weights, (x,)) - y).square().sum()


for x, y in make_loader():
    weights = {name: parameter.detach() for name, parameter in model.named_parameters()}
    gradients = vmap(grad(loss_of), in_dims=(None, 0, 0))(weights, x, y)
    for name, parameter in model.named_parameters():
        parameter.grad = gradients[name].mean(0)
    optimizer.step()
print(model[0].weight.sum().item())
