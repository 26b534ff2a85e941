"""steps: 12"""

import io

import torch
from common import compiled, make_model, train

model = make_model()


def forward(x):
    hidden = model[0](x)
    if hidden.sum().item() > 1e9:
        hidden = hidden * 0
    torch.save(hidden.detach(), io.BytesIO())
    return model[3](hidden) + len(hidden.tolist())


train(model, forward=compiled(forward))
