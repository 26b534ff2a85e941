"""steps: 12"""

import torch
from common import make_model, train


def scripted(x: torch.Tensor, learns: bool):
    if learns:
        torch.autograd.backward([x])
    return x + 1


print(torch.jit.script(scripted)(torch.ones(2), False))
print(len(list(torch.jit.trace(make_model().eval(), torch.ones(2, 8)).inlined_graph.nodes())))
train(torch.jit.script(make_model()))
