"""Networks and batch sizes that the fast step was not tuned to, in samples a second.

Whole runs of one project take turns in this process: as planned, on the plain step, and as the same
module in a float32 loop with fused AdamW, channels last, whole batches from arrays and trimmed
texts. The first epoch is left out.
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import torch

from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.runs.folder import Run
from layerloom.runtime.fit.phases import weights_of
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.calling import batch_loss, phase_loss, use_channels_last
from layerloom.training import devices
from layerloom.training.monitor import Monitor
from layerloom.training.network import build_network
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from layerloom.workflows.training import train
from tests.benchmarks.common import later_speed, parser, unpacked_images
from tests.benchmarks.speed import write_table
from tests.helpers import (
    SHARED,
    add,
    chain,
    conv,
    data_at,
    linear,
    with_recipe,
)

EPOCHS, CORES = 3, torch.get_num_threads()


def residual(project):
    project, last = add(project, "input")
    project, last = add(project, conv(16, stride=2), last)
    for _ in range(2):
        branch = last
        for layer in (conv(16), "batch_norm", "relu", conv(16), "batch_norm"):
            project, branch = add(project, layer, branch)
        project, last = add(project, "add", last, branch)
        project, last = add(project, "relu", last)
    for layer in ("global_pool", linear(), "output"):
        project, last = add(project, layer, last)
    return project


def projects(folder, fashion_mnist):
    table = write_table(folder / "t.csv", 30_000)
    images = unpacked_images(fashion_mnist, folder / "images", 4000)
    on_table, on_images = (Project(data=data_at(each)) for each in (table, images))
    normed = [linear(128), "batch_norm", "relu", "dropout"] * 3
    yield "tabular-mlp, batch 8", with_recipe(new_project("tabular-mlp", table), batch_size=8)
    yield (
        "tabular-mlp, batch 1,024",
        with_recipe(new_project("tabular-mlp", table), batch_size=1024),
    )
    yield "lenet5, batch 8", with_recipe(new_project("lenet5", images), batch_size=8)
    yield "lenet5, batch 1,024", with_recipe(new_project("lenet5", images), batch_size=1024)
    yield "batch norm and dropout", chain(on_table, *normed, linear())
    yield "residual blocks", residual(on_images)
    yield "conv-autoencoder", new_project("conv-autoencoder", images)
    for name in ("transformer", "text-lstm"):
        yield name, new_project(name, SHARED / "text/SMSSpamCollection")
    for name in ("translate-lstm", "unet", "sound-cnn", "gan", "dcgan", "lstm-from-gates"):
        yield name, load_template(name)


def ours(project):
    with tempfile.TemporaryDirectory() as scratch:
        # On this thread, as the other loop is: a second pool of OpenMP threads would slow both.
        train(project, run := Path(scratch) / "run", "cpu", Monitor())
        return later_speed(dict(Run(run).report()))


def plain(project):
    with patch.object(devices, "_LARGEST_TRACED_WORK", 0):
        return ours(project)


def by_hand(project):
    torch.set_num_threads(CORES)
    dataset = load_dataset(project.data)
    network = build_network(project, dataset)
    model, signature, ends = network.module, network.signature, []
    use_channels_last(model)
    batching, (training, validation, _) = batching_for(signature, dataset.fields), dataset.splits
    fields = dataset.schema.fields
    texts = [each.name for each in signature.inputs if not each.shape[1:] and fields[0].padded]
    losses = [partial(phase_loss, model, each) for each in signature.phases]
    weights = [weights_of(model, signature, each) for each in signature.phases]
    losses = losses or [partial(batch_loss, model, signature)]
    optimisers = [torch.optim.AdamW(each, fused=True) for each in weights or [model.parameters()]]

    def batches(rows, size):
        for part in np.split(rows, range(size, len(rows) - 1, size)):
            batch = {name: torch.from_numpy(each) for name, each in batching.batch(part).items()}
            for name in texts:
                batch[name] = batch[name][:, : (batch[name] != 0).sum(1).max()]
            if texts and signature.outputs[0].shape:
                target = signature.outputs[0].name
                batch[target] = batch[target][:, : batch[texts[-1]].shape[1]]
            yield batch

    for epoch in range(EPOCHS):
        model.train()
        rows = np.random.permutation(batching.visits(training, 0, epoch))
        for number, batch in enumerate(batches(rows, project.recipe.batch_size)):
            batch = dataset.encoding.augmented(batch, signature, 0, epoch, number)
            for loss, optimiser in zip(losses, optimisers, strict=True):
                optimiser.zero_grad()
                loss(batch).backward()
                if limit := project.recipe.clip_gradients:
                    torch.nn.utils.clip_grad_norm_(model.parameters(), limit)
                optimiser.step()
        model.eval()
        with torch.no_grad():
            sum(losses[0](batch).item() for batch in batches(batching.visits(validation), 256))
        ends.append(time.perf_counter())
    return len(rows) * (EPOCHS - 1) / (ends[-1] - ends[0])


def main():
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, drawn in projects(Path(scratch), options.fashion_mnist):
            project = with_recipe(drawn, epochs=EPOCHS)
            rounds = [[f(project) for f in (ours, plain, by_hand)] for _ in range(options.rounds)]
            own, unaided, other = map(median, zip(*rounds, strict=True))
            print(
                f"{name}: {own:,.0f}; {own / unaided:.2f}× the plain step, "
                f"{own / other:.2f}× the hand-written loop",
                flush=True,
            )


if __name__ == "__main__":
    main()
