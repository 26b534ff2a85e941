"""steps: 7"""

import sys

from common import make_loader, make_model, train

train(make_model(), loader=make_loader(7))
sys.exit(5)
