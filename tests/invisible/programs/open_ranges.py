"""steps: 12"""

import torch
from common import make_loader, make_model
from torch.profiler import record_function

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for x, y in make_loader():
    with record_function("step"), record_function("update"):
        (model(x) - y).square().mean().backward()
        optimizer.step()
print(model[0].weight.sum().item())
