"""steps: 12"""

import torch
from common import compiled, make_model, train

with torch.device("meta"):
    print(make_model()(torch.ones(2, 8)).to(torch.half))
with torch.device("cpu"):
    model = make_model()
    train(model, forward=compiled(lambda x: model(x.to(torch.float32))))
