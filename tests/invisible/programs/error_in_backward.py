"""steps: 12"""

import torch
from common import make_loader, make_model, train


def fail(gradient):
    raise MemoryError("as when a batch does not fit")


model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
train(model, optimizer, make_loader(6))
output = model(torch.ones(8))
output.register_hook(fail)
try:
    output.backward()
except MemoryError as error:
    print(error)
train(model, optimizer, make_loader(6))
