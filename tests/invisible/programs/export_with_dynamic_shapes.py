"""steps: 12; torch: 2.4"""

import torch
from common import make_model, train

model = make_model()
for strict in (False, True):
    shapes = ({0: torch.export.Dim("batch")},)
    print(torch.export.export(model, (torch.ones(4, 8),), dynamic_shapes=shapes, strict=strict).graph)
train(model)
