"""steps: 12"""

from common import make_loader, make_model

model = make_model()
for x, y in make_loader():
    (model(x) - y).square().mean().backward()
    for parameter in model.parameters():
        parameter.data -= 0.01 * parameter.grad
        parameter.grad = None
print(model[0].weight.sum().item())
