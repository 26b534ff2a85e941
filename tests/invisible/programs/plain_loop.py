"""steps: 12"""

from common import make_model, train

train(make_model())
