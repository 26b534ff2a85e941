"""steps: 12"""

import torch
from common import make_loader, make_model

model = make_model()
optimizers = {parameter: torch.optim.Adam([parameter], 0.01) for parameter in model.parameters()}


def update(parameter):
    optimizers[parameter].step()
    optimizers[parameter].zero_grad()


for parameter in model.parameters():
    parameter.register_post_accumulate_grad_hook(update)
for x, y in make_loader():
    (model(x) - y).square().mean().backward()
print(model[0].weight.sum().item())
