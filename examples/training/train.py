"""A small training script whose dataset is slow to read. It needs only CPU PyTorch."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class RemoteImages(Dataset):
    def __init__(self, size):
        self.images = torch.randn(size, 256)

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        time.sleep(0.004)  # as a read from a network drive would
        image = self.images[index]
        return image, image[:10].argmax()


def main():
    torch.manual_seed(0)
    loader = DataLoader(RemoteImages(512), batch_size=8, shuffle=True, num_workers=0)
    model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(2):
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
