"""steps: 12"""

import threading

from common import make_model, train

train(make_model())
print([thread.name for thread in threading.enumerate()])
