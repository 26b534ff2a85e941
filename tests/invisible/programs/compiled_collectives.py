"""steps: 12; torch: 2.4"""

import pickle

import torch
import torch.distributed as dist
from common import compiled, make_model, start_process_group, train


def reduced(x):
    total = x + 1
    dist.all_reduce(total, op=dist.ReduceOp.MAX)
    return total * 2


start_process_group()
print(compiled(reduced, backend="eager", fullgraph=True)(torch.ones(2)), reduced(torch.ones(2)))
print(pickle.loads(pickle.dumps(dist.all_reduce)) is dist.distributed_c10d.all_reduce)
train(make_model())
dist.destroy_process_group()
