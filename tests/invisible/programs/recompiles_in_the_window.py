"""steps: 12"""

import torch
from common import STEPS, compiled, make_model, train

model = make_model()
batches = [(torch.randn(2 + at // 3, 8), torch.zeros(1)) for at in range(STEPS)]
train(model, loader=batches, forward=compiled(lambda x: model(x), dynamic=False))
