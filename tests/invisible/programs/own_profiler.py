"""steps: 19"""

import torch
from common import make_loader, make_model, train

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
train(model, optimizer, make_loader(7))
with torch.profiler.profile() as profile:
    train(model, optimizer)
counts = {event.key: event.count for event in profile.key_averages()}
print(sorted(counts), counts["aten::addmm"], counts["aten::item"])
