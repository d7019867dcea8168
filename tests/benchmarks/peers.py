"""The same networks, data and recipe in other frameworks, with their documented options for speed.

python -m tests.benchmarks.peers PEER NAME DATA EPOCHS DEVICE RECIPE prints a speed and a loss. The
speed counts validation and leaves out the first epoch, in which a framework may compile. Only the
stock loop is as a tutorial has it.
"""

import json
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np

SCORED_TOGETHER = 1000


def parts_of(name, path):
    """Training and validation inputs, already scaled, with their labels."""
    if name == "tabular-mlp":
        table = np.loadtxt(path, np.float32, delimiter=",", skiprows=1)
        x, y, shares = table[:, :-1], table[:, -1], (0.7, 0.85)
    else:
        images = np.fromfile(path / "train-images-idx3-ubyte", np.uint8, offset=16).reshape(
            -1, 28, 28
        )
        y = np.fromfile(path / "train-labels-idx1-ubyte", np.uint8, offset=8)
        x, shares = (images if name in ("lstm", "gru") else images[:, None]).astype("f"), (0.85, 1)
    x, y, order = (
        (x - x.mean()) / x.std(),
        y.astype(np.int64),
        np.random.default_rng(0).permutation(len(x)),
    )
    return [(x[rows], y[rows]) for rows in np.split(order, [round(s * len(x)) for s in shares])[:2]]


def model_for(name, seed=0, channels=1, side=28, classes=10):
    import torch
    from torch import nn

    class LastStep(nn.Module):
        def forward(self, results):
            return results[0][:, -1]

    # fmt: off
    layers = {
        "tabular-mlp": lambda: [nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(),
                                nn.Linear(64, 2)],
        "mlp": lambda: [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128),
                        nn.ReLU(), nn.Linear(128, 10)],
        "lenet5": lambda: [nn.Conv2d(channels, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
                           nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
                           nn.Linear(16 * (side // 4 - 2) ** 2, 120), nn.ReLU(),
                           nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, classes)],
        "small-cnn": lambda: [nn.Conv2d(channels, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
                              nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
                              nn.Flatten(), nn.Linear(4 * side**2, 128), nn.ReLU(),
                              nn.Linear(128, classes)],
        "lstm": lambda: [nn.LSTM(28, 128, batch_first=True), LastStep(), nn.Linear(128, 10)],
        "gru": lambda: [nn.GRU(28, 128, batch_first=True), LastStep(), nn.Linear(128, 10)],
    }
    # fmt: on
    torch.manual_seed(seed)
    return nn.Sequential(*layers[name]())


def loaders_for(name, path, batch_size):
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    train, validation = (TensorDataset(*map(torch.from_numpy, p)) for p in parts_of(name, path))
    return DataLoader(train, batch_size, shuffle=True), DataLoader(validation, SCORED_TOGETHER)


def torch_parts(name, path, epochs, recipe, device="cpu", is_tuned=True):
    import torch

    model, loaders = model_for(name), loaders_for(name, path, recipe["batch_size"])
    model.to(device, memory_format=torch.channels_last if is_tuned else torch.contiguous_format)
    optimiser = torch.optim.AdamW(
        model.parameters(), weight_decay=recipe["weight_decay"], fused=is_tuned or None
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        recipe["learning_rate"],
        epochs * len(loaders[0]),
        pct_start=0.25,
        cycle_momentum=False,
    )
    return model, loaders, optimiser, schedule


def stock(name, path, epochs, device, recipe, epoch_ended, is_tuned=False):
    import torch

    model, loaders, optimiser, schedule = torch_parts(name, path, epochs, recipe, device, is_tuned)
    criterion, (train, validation) = torch.nn.CrossEntropyLoss(), loaders
    if is_tuned:
        train, validation = (Sliced(each, device) for each in loaders)
    is_mixed, kind = recipe["precision"] == "mixed", device.partition(":")[0]
    for _ in range(epochs):
        model.train()
        for inputs, targets in train:
            optimiser.zero_grad()
            with torch.autocast(kind, torch.bfloat16) if is_mixed else nullcontext():
                loss = criterion(model(inputs.to(device)), targets.to(device))
            loss.backward()
            if limit := recipe["clip_gradients"]:
                torch.nn.utils.clip_grad_norm_(model.parameters(), limit)
            optimiser.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            total = sum(
                criterion(model(x.to(device)), y.to(device)).item() * len(x) for x, y in validation
            )
        epoch_ended()
    return len(loaders[0].dataset), total / len(loaders[1].dataset)


def tuned(*arguments):
    """With fused AdamW, channels last, and whole batches taken from tensors on the device."""
    return stock(*arguments, is_tuned=True)


class Sliced:
    def __init__(self, loader, device):
        self.tensors, self.size = [e.to(device) for e in loader.dataset.tensors], loader.batch_size

    def __iter__(self):
        import torch

        x, y = self.tensors
        return ((x[rows], y[rows]) for rows in torch.randperm(len(x)).split(self.size))


def lightning(name, path, epochs, device, recipe, epoch_ended):
    import lightning
    from torch.nn.functional import cross_entropy
    from torch.nn.utils import clip_grad_norm_

    model, loaders, optimiser, schedule = torch_parts(name, path, epochs, recipe)

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model

        def training_step(self, batch):
            return cross_entropy(self.model(batch[0]), batch[1])

        def validation_step(self, batch):
            self.log("loss", cross_entropy(self.model(batch[0]), batch[1]))

        def on_train_epoch_end(self):
            epoch_ended()

        def on_before_optimizer_step(self, _):
            # Lightning's own clipping refuses a fused optimiser in mixed precision.
            if limit := recipe["clip_gradients"]:
                clip_grad_norm_(model.parameters(), limit)

        def configure_optimizers(self):
            return [optimiser], [{"scheduler": schedule, "interval": "step"}]

    trainer = lightning.Trainer(
        accelerator=device.partition(":")[0],
        devices=1,
        precision="bf16-mixed" if recipe["precision"] == "mixed" else "32-true",
        max_epochs=epochs,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(Module(), *loaders)
    return len(loaders[0].dataset), trainer.callback_metrics["loss"].item()


def keras(name, path, epochs, device, recipe, epoch_ended):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    from keras import layers

    if recipe["precision"] == "mixed":
        keras.mixed_precision.set_global_policy("mixed_bfloat16")

    def dense(*widths):
        return [*(layers.Dense(n, "relu") for n in widths[:-1]), layers.Dense(widths[-1])]

    def stage(channels, kernel, padding):
        return [
            layers.Conv2D(channels, kernel, padding=padding, activation="relu"),
            layers.MaxPool2D(),
        ]

    networks = {
        "tabular-mlp": lambda: dense(64, 64, 2),
        "mlp": lambda: [layers.Flatten(), *dense(256, 128, 10)],
        "lenet5": lambda: [
            *stage(6, 5, "same"),
            *stage(16, 5, "valid"),
            layers.Flatten(),
            *dense(120, 84, 10),
        ],
        "small-cnn": lambda: [
            *stage(32, 3, "same"),
            *stage(64, 3, "same"),
            layers.Flatten(),
            *dense(128, 10),
        ],
        "lstm": lambda: [layers.LSTM(128), *dense(10)],
        "gru": lambda: [layers.GRU(128), *dense(10)],
    }
    train, validation = (
        (np.moveaxis(x, 1, -1) if x.ndim == 4 else x, y) for x, y in parts_of(name, path)
    )
    steps, peak = epochs * -(-len(train[0]) // recipe["batch_size"]), recipe["learning_rate"]
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 25, steps - steps // 4, warmup_target=peak, warmup_steps=steps // 4
    )
    model = keras.Sequential([keras.Input(train[0].shape[1:]), *networks[name]()])
    model.compile(
        keras.optimizers.AdamW(
            rate, recipe["weight_decay"], global_clipnorm=recipe["clip_gradients"] or None
        ),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        # Within XLA's loop over steps, a convolution is many times slower.
        steps_per_execution=1 if train[0].ndim == 4 and name != "mlp" else 32,
    )
    history = model.fit(
        *train,
        batch_size=recipe["batch_size"],
        epochs=epochs,
        validation_data=validation,
        validation_batch_size=SCORED_TOGETHER,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: epoch_ended())],
        verbose=0,
    )
    return len(train[0]), history.history["val_loss"][-1]


def geometric(name, path, epochs, device, recipe, epoch_ended):
    import torch
    from torch.nn import functional
    from torch_geometric.nn import GCNConv

    torch.manual_seed(0)
    data = {key: torch.from_numpy(each).to(device) for key, each in np.load(path).items()}
    x, y, edges = functional.normalize(data["x"].float(), p=1), data["y"].long(), data["edge_index"]
    layers = [GCNConv(x.shape[1], 16, cached=True), GCNConv(16, 7, cached=True)]
    first, second = model = torch.nn.ModuleList(layers).to(device)
    places = x.nonzero(as_tuple=True)  # Its dropout skips zeros, as the template's does.
    optimiser = torch.optim.Adam(
        model.parameters(), recipe["learning_rate"], weight_decay=recipe["weight_decay"], fused=True
    )

    def loss(part, training):
        kept = x.index_put(places, functional.dropout(x[places])) if training else x
        hidden = first(kept, edges).relu()
        scores = second(functional.dropout(hidden, 0.5, training), edges)
        return functional.cross_entropy(scores[data[part]], y[data[part]])

    for _ in range(epochs):
        optimiser.zero_grad()
        loss("train_mask", True).backward()
        optimiser.step()
        with torch.no_grad():
            validation = loss("val_mask", False).item()
        epoch_ended()
    return int(data["train_mask"].sum()), validation


if __name__ == "__main__":
    peer, name, path, epochs, device, recipe = sys.argv[1:]
    ends = []
    run = {each.__name__: each for each in (stock, tuned, lightning, keras, geometric)}[peer]
    count, loss = run(
        name,
        Path(path),
        int(epochs),
        device,
        json.loads(recipe),
        lambda: ends.append(time.perf_counter()),
    )
    print(
        json.dumps(
            {"samples_per_second": count * (len(ends) - 1) / (ends[-1] - ends[0]), "loss": loss}
        )
    )
