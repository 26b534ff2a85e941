"""What the programs share. At exit each prints the state that a recorder could have disturbed."""

import atexit
import multiprocessing
import os
import random
import sys
import threading

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

STEPS = 12  # past the profiler's window
torch.manual_seed(0)
torch.set_num_threads(1)
random.seed(0)
_variables = dict(os.environ)


def make_model():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 1))


def make_loader(steps=STEPS, **options):
    return DataLoader(TensorDataset(torch.randn(4 * steps, 8), torch.randn(4 * steps, 1)), 4, **options)


def train(model, optimizer=None, loader=None, forward=None):
    optimizer = optimizer or torch.optim.AdamW(model.parameters(), 0.01)
    for x, y in loader or make_loader():
        loss = ((forward or model)(x) - y).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())


def compiled(function, **options):
    return torch.compile(function, **{"backend": "aot_eager", **options})


def start_process_group():
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)


@atexit.register
def _print_state():
    if multiprocessing.parent_process():  # a spawned worker, whose turn to print is not fixed
        return
    dynamo = sys.modules.get("torch._dynamo.utils")
    print("dynamo is imported:", dynamo is not None)
    if dynamo:
        counters = dynamo.counters
        print("graphs:", sorted(counters["stats"].items()), "breaks:", sum(counters["graph_break"].values()))
    print("random:", torch.rand(1).item(), random.random())
    # A loader's queue threads end a moment after its workers do, with frx or without.
    print("threads:", [thread.name for thread in threading.enumerate() if thread.name != "QueueFeederThread"])
    print("variables:", sorted(name for name, value in os.environ.items() if _variables.get(name) != value))
