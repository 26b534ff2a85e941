"""steps: 24"""

from functools import partial

import torch
from common import make_model, train
from torch.utils.checkpoint import checkpoint


def checkpointed(model, is_reentrant, x):
    return checkpoint(model, x.requires_grad_(), use_reentrant=is_reentrant)


model = make_model()
optimizer = torch.optim.AdamW(model.parameters())
for is_reentrant in (True, False):
    train(model, optimizer, forward=partial(checkpointed, model, is_reentrant))
