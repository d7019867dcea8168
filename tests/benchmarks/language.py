"""Classifying, translating and tagging real texts, from `new --data` to a score."""

import tempfile
import time
from pathlib import Path

from tests.benchmarks.common import in_process, parser
from tests.helpers import SHARED

_OWN_WORDS = "--set text.encoder=none"
CASES = {
    "banking77": ("text/banking77", "--target category", "accuracy"),
    "banking77-offline": ("text/banking77", f"--target category {_OWN_WORDS}", "accuracy"),
    "sms-offline": ("text/SMSSpamCollection", f"--target 1 {_OWN_WORDS}", "accuracy"),
    "cmudict": ("seq2seq/cmudict", "--task translate --target phonemes", "sequence_error"),
    "wnut17": ("tagging/wnut17", "--task tag", "f1"),
}


def main():
    options = parser(__doc__)
    options.add_argument("cases", nargs="*", default=list(CASES))
    options = options.parse_args()
    for case in options.cases:
        (path, words, score), began = CASES[case], time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch) / "p.layerloom"
            in_process("new", project, "--data", SHARED / path, *words.split())
            run = in_process("train", project, "--device", options.device, "--json")
        seconds = time.process_time() - began
        found = ", ".join(f"{part} {each[score]:.1%}" for part, each in run["metrics"].items())
        print(f"{case}: {score} {found}; {seconds:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
