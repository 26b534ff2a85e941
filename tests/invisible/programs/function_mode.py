"""steps: 12"""

from collections import Counter

from common import make_model, train
from torch.overrides import TorchFunctionMode, resolve_name

seen = Counter()


class Counting(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        seen[resolve_name(function) or function.__name__] += 1
        return function(*arguments, **(options or {}))


with Counting():
    train(make_model().to("cpu"))
print(sorted(seen.items()))
