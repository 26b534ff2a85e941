"""steps: 12"""

import torch
from common import compiled, make_loader, make_model

model = make_model()
optimizer = torch.optim.Adam(model.parameters(), 0.01)


def step(x, y):
    loss = (model(x) - y).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


step = compiled(step, backend="eager")
for x, y in make_loader():
    print(step(x, y))
