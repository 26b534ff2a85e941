"""steps: 12"""

import torch
from common import compiled, make_loader, make_model

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)


def epoch(loader):
    for x, y in loader:
        (model(x) - y).square().mean().backward()
        optimizer.step()


compiled(epoch, backend="eager")(make_loader())
print(model[0].weight.sum().item())
