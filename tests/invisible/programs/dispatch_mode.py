"""steps: 12"""

from collections import Counter

from common import make_model, train
from torch.utils._python_dispatch import TorchDispatchMode

seen = Counter()


class Counting(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        seen[str(operator)] += 1
        return operator(*arguments, **(options or {}))


with Counting():
    train(make_model())
print(sorted(seen.items()))
