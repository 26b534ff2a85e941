"""steps: 14"""

import torch
from common import make_loader, make_model, train

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
loader = make_loader(7, num_workers=2, shuffle=True, multiprocessing_context="fork")
for _ in range(2):  # the second epoch forks inside the profiler's window
    train(model, optimizer, loader)
