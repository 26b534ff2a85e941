"""steps: 12"""

import ctypes
import os
import random
import sys

from common import make_model, train

train(make_model())
sys.stdout.flush()
if not os.fork():
    random.seed(0)  # Python seeds a child anew
    ctypes.CDLL(None).puts(b"from the child's C library")
    sys.exit(7)  # through the whole clean-up, unlike a child of multiprocessing
print(os.waitstatus_to_exitcode(os.wait()[1]))
