"""steps: 12"""

from common import make_loader, make_model, train

if __name__ == "__main__":
    train(make_model(), loader=make_loader(num_workers=1, multiprocessing_context="spawn"))
