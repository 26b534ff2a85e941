"""steps: 11; torch: 2.3"""

import torch
from common import make_loader, make_model

model = make_model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
scaler = torch.amp.GradScaler("cpu")
for at, (x, y) in enumerate(make_loader()):
    with torch.autocast("cpu", torch.bfloat16):
        loss = (model(x) - y).square().mean() * (float("inf") if at == 6 else 1)
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    print(loss.item(), scaler.get_scale())
