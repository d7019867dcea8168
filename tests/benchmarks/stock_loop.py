"""The peer: a PyTorch loop as tutorials write it, on tensors that are already scaled.

python -m tests.benchmarks.stock_loop NAME DATA EPOCHS DEVICE RECIPE prints its speed and loss.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

from tests.helpers import read_idx

# fmt: off
MODELS = {
    "tabular-mlp": lambda: [nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(),
                            nn.Linear(64, 2)],
    "mlp": lambda: [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(),
                    nn.Linear(128, 10)],
    "lenet5": lambda: [nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
                       nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
                       nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(),
                       nn.Linear(84, 10)],
    "small-cnn": lambda: [nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
                          nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
                          nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)],
}
# fmt: on


def main(name, path, epochs, device, recipe):
    if name == "tabular-mlp":
        table = torch.from_numpy(np.loadtxt(path, np.float32, delimiter=",", skiprows=1))
        x, y, shares = table[:, :-1], table[:, -1].long(), [0.7, 0.15, 0.15]
    else:
        images, labels = read_idx(path, "train")
        x, y, shares = (
            torch.tensor(images)[:, None].float(),
            torch.tensor(labels).long(),
            [0.85, 0.15],
        )
    torch.manual_seed(0)
    train, validation, *_ = random_split(TensorDataset((x - x.mean()) / x.std(), y), shares)
    loader = DataLoader(train, recipe["batch_size"], shuffle=True)
    model = nn.Sequential(*MODELS[name]()).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=recipe["weight_decay"])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        recipe["learning_rate"],
        epochs * len(loader),
        pct_start=0.25,
        cycle_momentum=False,
    )
    criterion = nn.CrossEntropyLoss()
    started = time.perf_counter()
    for _ in range(epochs):
        model.train()
        for inputs, targets in loader:
            optimiser.zero_grad()
            criterion(model(inputs.to(device)), targets.to(device)).backward()
            optimiser.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            total = sum(
                criterion(model(inputs.to(device)), targets.to(device)).item() * len(inputs)
                for inputs, targets in DataLoader(validation, 1000)
            )
    speed = epochs * len(train) / (time.perf_counter() - started)
    print(json.dumps({"samples_per_second": speed, "loss": total / len(validation)}))


if __name__ == "__main__":
    name, path, epochs, device, recipe = sys.argv[1:]
    main(name, Path(path), int(epochs), device, json.loads(recipe))
