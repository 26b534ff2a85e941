"""steps: 12"""

import torch
from common import make_model, start_process_group, train

start_process_group()
train(torch.nn.parallel.DistributedDataParallel(make_model()))
torch.distributed.destroy_process_group()
