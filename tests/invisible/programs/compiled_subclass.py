"""steps: 12; torch: 2.4"""

import torch
from common import compiled, make_model, train


class Marked(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        return super().__torch_function__(function, types, arguments, options or {})


print(compiled(lambda x: x.to(torch.half) + 1, backend="eager", fullgraph=True)(torch.ones(2).as_subclass(Marked)))
train(make_model())
