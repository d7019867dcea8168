"""Make new data: a CSV file of rows, a folder of images, or a text."""

import argparse
import sys
from pathlib import Path

from model import Model
from runtime.base.errors import UserError, explain
from runtime.base.files import ADD_FORCE, read_json, require_unread
from runtime.model.calling import load_weights
from runtime.model.encoding import Encoding
from runtime.model.sample_request import Request
from runtime.model.sampling import sample_file
from runtime.model.signature import Signature

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=100, help="of rows, images or characters")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--temperature", type=float)
    parser.add_argument("--prompt", default="", help="the start of a text")
    parser.add_argument("--class", dest="class_name", help="make only this class")
    parser.add_argument("--weights", type=Path, default=HERE / "weights.safetensors")
    parser.add_argument("--force", action="store_true", help="replace the file at --out")
    options = parser.parse_args()

    own = [options.weights, HERE / "model.json", HERE / "model.py"]
    require_unread([options.out], own, "part of the model")
    if options.out.is_file() and not options.force:
        raise UserError(f"{options.out} already exists. {ADD_FORCE}")
    stored = read_json(HERE / "model.json")
    signature = Signature.from_json(stored["signature"])
    encoding = Encoding.from_json(stored["encoding"])
    model = Model()
    load_weights(model, options.weights)
    request = Request(
        options.count, options.seed, options.temperature, options.prompt, options.class_name
    )
    print(
        f"Wrote {sample_file(model, signature, encoding, request, options.out)} to {options.out}."
    )


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(explain(error))
