"""steps: 12"""

import torch
from common import make_model, train

model = make_model().share_memory()
process = torch.multiprocessing.get_context("fork").Process(target=train, args=(model,))
process.start()
process.join()
print(process.exitcode, model[0].weight.sum().item())
