"""Predict a file or folder like the training data, and write one CSV row for each sample."""

import argparse
import sys
from pathlib import Path

from model import Model
from runtime.base.errors import UserError, explain
from runtime.base.files import read_json, require_unread
from runtime.model.calling import load_weights
from runtime.model.encoding import Encoding
from runtime.model.predicting import predict_file
from runtime.model.signature import Signature

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    parser.add_argument("--images", type=Path, help="also save predicted images or masks here")
    parser.add_argument("--over-time", action="store_true", help="a row for each window of sound")
    parser.add_argument("--beam", type=int, default=0, help="candidates while translating")
    parser.add_argument("--weights", type=Path, default=HERE / "weights.safetensors")
    parser.add_argument("--force", action="store_true", help="replace another file at --out")
    options = parser.parse_args()

    own = [options.weights, HERE / "model.json", HERE / "model.py"]
    require_unread([options.out], own, "part of the model")
    stored = read_json(HERE / "model.json")
    signature = Signature.from_json(stored["signature"])
    encoding = Encoding.from_json(stored["encoding"])
    model = Model()
    load_weights(model, options.weights)
    flags = {"force": options.force, "over_time": options.over_time, "beam": max(options.beam, 0)}
    count, notes = predict_file(
        model, signature, encoding, options.input, options.out, options.images, **flags
    )
    print(*notes, f"Wrote {count:,} predictions to {options.out}.", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(explain(error))
