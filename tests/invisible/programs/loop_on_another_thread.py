"""steps: 7"""

import threading

from common import make_loader, make_model, train

threading.Thread(target=lambda: train(make_model(), loader=make_loader(7))).start()
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join()
