"""Train the model afresh with the recipe in model.json, keeping the best weights."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from model import Model
from runtime.batching import encode_fields, take
from runtime.encoders import Encoding
from runtime.errors import UserError, explain
from runtime.files import read_json
from runtime.models import batch_loss, save_weights, set_buffers, use_channels_last
from runtime.optimisers import Optimiser
from runtime.reading import open_source
from runtime.sampling import batch_sizes, epoch_order, split_source
from runtime.scaling import fit_scaling
from runtime.schedules import Schedule
from runtime.signature import Signature

HERE = Path(__file__).parent


def main() -> None:
    stored = read_json(HERE / "model.json")
    recipe = stored["recipe"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=HERE / stored["data"])
    parser.add_argument("--out", type=Path, default=HERE / "retrained.safetensors")
    parser.add_argument("--epochs", type=int, default=recipe["epochs"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()

    signature = Signature.from_json(stored["signature"])
    encoding = Encoding.from_json(stored["encoding"])
    source = open_source(options.data, encoding)
    fields = encode_fields(encoding, source, signature.fields)
    splits = split_source(source, encoding.targets, **stored["split"])

    torch.manual_seed(recipe["seed"])
    model = Model()
    set_buffers(model, fit_scaling(signature, encoding, fields, splits.train))
    use_channels_last(model.to(options.device))
    optimiser = Optimiser(model.parameters(), recipe)
    size = len(splits.train) if recipe["batch_size"] == "all" else recipe["batch_size"]
    schedule = Schedule(recipe, options.epochs * len(batch_sizes(len(splits.train), size)))

    def losses(rows):
        for part in np.split(rows, np.cumsum(batch_sizes(len(rows), size))[:-1]):
            batch = [torch.from_numpy(a).to(options.device) for a in take(signature, fields, part)]
            yield batch_loss(model, batch, len(signature.arguments)), len(part) / len(rows)

    held_out = splits.validation if len(splits.validation) else splits.train
    step = 0
    for epoch in range(options.epochs):
        model.train()
        for loss, _ in losses(epoch_order(splits.train, recipe["seed"], epoch)):
            optimiser.rate.fill_(schedule.rate(step))
            optimiser.minimise(loss)
            step += 1
        model.eval()
        with torch.no_grad():
            validation = float(sum(loss * share for loss, share in losses(held_out)))
        print(f"Epoch {epoch + 1}/{options.epochs}: validation loss {validation:.6g}")
        if schedule.improves(validation):
            save_weights(model.state_dict(), options.out)
        if schedule.out_of_patience:
            break
    print(f"The best weights are in {options.out}.")


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(explain(error))
