"""steps: 12"""

import pickle

import torch
from common import make_model, train

methods = [torch.Tensor.to, torch.Tensor.cpu, torch.Tensor.cuda, torch.Tensor.item, torch.Tensor.tolist]
print([torch.overrides.is_tensor_method_or_property(method) for method in methods])
for function in (*methods, torch.save, torch.cuda.synchronize, torch.autograd.backward):
    print(function.__name__, type(function).__name__, pickle.loads(pickle.dumps(function)) is function)
train(make_model())
