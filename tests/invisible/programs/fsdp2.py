"""steps: 12; torch: 2.6; ranks: 2"""

import contextlib
import io

import torch
from common import make_model, train
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

mesh = init_device_mesh("cpu", (2,))
model = make_model()
fully_shard(model[0], mesh=mesh)
fully_shard(model, mesh=mesh)
with contextlib.redirect_stdout(io.StringIO()) as losses:
    train(model)
print(losses.getvalue(), model[0].weight.full_tensor().sum().item())
torch.distributed.barrier()
torch.distributed.destroy_process_group()
