"""steps: 12"""

import warnings

from common import make_model, train
from torch import nn


class Warner(nn.Module):
    def forward(self, x):
        warnings.warn("shown once", stacklevel=1)
        return x


model = make_model()
warner = Warner()
train(model, forward=lambda x: warner(model(x)))
