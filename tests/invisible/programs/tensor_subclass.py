"""steps: 12"""

from collections import Counter

import torch
from common import make_loader, make_model, train

seen = Counter()


class Logged(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        seen[function.__name__, function in (torch.Tensor.to, torch.Tensor.item)] += 1
        return super().__torch_function__(function, types, arguments, options or {})


def collate(samples):
    return [part.as_subclass(Logged).to(torch.float32) for part in torch.utils.data.default_collate(samples)]


train(make_model(), loader=make_loader(collate_fn=collate))
print(sorted(seen.items()))
