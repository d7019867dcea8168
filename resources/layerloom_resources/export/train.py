"""Train the model again with the recipe in model.json, keeping the weights that it asks for."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from model import Model
from runtime.base.errors import UserError, explain
from runtime.base.files import read_json, require_unread
from runtime.base.files_read import recording_files
from runtime.fit.optimisers import Optimiser
from runtime.fit.placing import place
from runtime.fit.schedules import Schedule
from runtime.fit.splits import batch_sizes, epoch_order, split_source
from runtime.model import calling
from runtime.model.batching import batching_for, encode_fields
from runtime.model.encoding import Encoding
from runtime.model.scaling import fit_scaling
from runtime.model.signature import Signature

HERE = Path(__file__).parent


def main() -> None:
    stored = read_json(HERE / "model.json")
    recipe = stored["recipe"]
    parser = argparse.ArgumentParser(description=__doc__)
    included = {"nargs": "?", "default": HERE / stored["data"]} if stored["data"] else {}
    parser.add_argument("data", type=Path, help="a file or folder to train on", **included)
    parser.add_argument("--out", type=Path, default=HERE / "retrained.safetensors")
    parser.add_argument("--epochs", type=int, default=recipe["epochs"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--losses", type=int, default=0, metavar="N", help="print the first N")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be 1 or more")

    signature = Signature.from_json(stored["signature"])
    encoding = Encoding.from_json(stored["encoding"])
    with recording_files() as files:
        source = encoding.open(options.data)
        fields = encode_fields(encoding, source, signature.fields)
    own = [HERE / name for name in ("model.json", "model.py", stored["start"]) if name]
    require_unread([options.out], [*map(Path, files), *own], "read by this script")
    batching = batching_for(signature, fields)
    splits = split_source(source, encoding.targets, **stored["split"])

    torch.manual_seed(recipe["seed"])
    model = Model()
    calling.set_buffers(model, fit_scaling(signature, encoding, fields, splits.train))
    for encoder in encoding.inputs:
        encoder.start(model, signature, fields, splits.train)
    if stored["start"]:
        calling.load_weights(model, HERE / stored["start"], strict=False)
    place(model, device := torch.device(options.device))
    if signature.phases:
        from runtime.fit.phases import Phases, validation_loss

        optimiser = Phases(model, signature, recipe)
    else:
        optimiser = Optimiser(model.parameters(), recipe)
    average, has_best = None, signature.outputs or len(signature.phases) == 1
    if recipe["keep"] == "average":
        from runtime.fit.averaging import Average

        average = Average(model)
    count = len(batching.visits(splits.train, 0))
    size = count if recipe["batch_size"] == "all" else recipe["batch_size"]
    sizes = batch_sizes(count, size)
    schedule = Schedule(recipe, options.epochs * len(sizes))
    precision, lengths = calling.precision_on(device, recipe["precision"]), None
    if recipe["by_length"]:
        from runtime.fit.like_lengths import LikeLengths

        lengths = LikeLengths(signature, encoding, fields, splits.train)

    def batches(rows):
        for part in np.split(rows, np.cumsum(batch_sizes(len(rows), size))[:-1]):
            yield {name: torch.from_numpy(a).to(device) for name, a in batching.batch(part).items()}

    @torch.no_grad()
    def validate(rows):
        """The loss, and the first Output's accuracy if it has classes or labels."""
        if not signature.outputs:
            return validation_loss(model, signature, batches(epoch_order(rows, 0, 0))), 0.0
        loss, hits, first = 0.0, [], signature.outputs[0]
        for batch in batches(rows):
            raw = calling.raw_outputs(model.eval(), signature.inputs_in(batch))
            truth, *_ = targets = signature.targets_in(batch)
            loss += calling.loss_of(model, raw, targets).item() * len(truth) / len(rows)
            if first.classes or first.label_names:
                right = (first.decide(calling.decoded(model, raw)[0]) == truth).cpu().numpy()
                hits.append(right.all(1) if first.label_names else right)
        if not hits:
            return loss, 0.0
        hits, truth = np.concatenate(hits), fields[first.field][rows]
        by_class = recipe["best_by"] == "balanced accuracy" and first.classes
        known = truth >= 0 if first.classes else slice(None)  # A pixel without a class holds -1.
        groups = [hits[truth == e] for e in np.unique(truth[known])] if by_class else [hits[known]]
        return loss, float(np.mean([each.mean() for each in groups]))

    step, seed, is_saved = 0, recipe["seed"], False
    for epoch in range(options.epochs):
        model.train()
        rows = epoch_order(batching.visits(splits.train, seed, epoch), seed, epoch)
        rows = lengths.order(rows, sizes, seed, epoch) if lengths else rows
        in_turn = lengths.trimmed(batches(rows), rows, sizes) if lengths else batches(rows)
        for number, batch in enumerate(in_turn):
            batch = encoding.augmented(batch, signature, seed, epoch, number)
            optimiser.rate.fill_(schedule.rate(step))
            if signature.phases:
                loss = optimiser.step(batch, precision)
            else:
                with calling.in_precision(precision, device):
                    loss = calling.batch_loss(model, signature, batch).float()
                optimiser.minimise(loss)
            step += 1
            if average:
                average.update(step)
            if step <= options.losses:
                print(f"Step {step}: loss {loss.item():.8g}")
        held_out = splits.validation if len(splits.validation) else splits.train
        with average.applied() if average else nullcontext():
            loss, accuracy = validate(batching.visits(held_out))
            is_worse = has_best and not schedule.improves(loss, accuracy)
            if recipe["keep"] != "best epoch" or not is_worse:
                calling.save_weights(model.state_dict(), options.out)
                is_saved = True
        print(f"Epoch {epoch + 1}/{options.epochs}: validation loss {loss:.6g}")
        if schedule.out_of_patience:
            break
    if not is_saved:
        raise UserError(
            "The loss was never a finite number, so no weights were saved. Try a lower "
            "learning_rate in model.json."
        )
    print(f"The weights are in {options.out}.")


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(explain(error))
