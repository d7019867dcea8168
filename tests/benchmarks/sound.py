"""Spoken digits with the defaults of `new --data`, and how loading grows with the files."""

import csv
import os
import resource
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from tests.benchmarks.common import layerloom, parser
from tests.helpers import SHARED

FSDD = SHARED / "audio/fsdd/recordings"
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TAKES = "--split-by", "test:name 3=0,1,2,3,4"


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def score(title, folder, metric, *options):
    started = cpu_seconds()
    layerloom("new", project := folder / "p.layerloom", "--force", *options)
    scores = layerloom("train", project, "--json")["metrics"]
    found = ", ".join(f"{part} {each[metric]:.1%}" for part, each in scores.items())
    print(f"{title}: {metric} {found}; {cpu_seconds() - started:.0f} CPU seconds", flush=True)


def digits(folder, *options):
    score(" ".join(options), folder, "accuracy", "--data", FSDD, "--target", "name 1", *options)


def noise(folder):
    """Labels that are drawn at random."""
    random, files = np.random.default_rng(0), sorted(FSDD.iterdir())
    for number, file in enumerate(files):
        (place := folder / "noise" / "ab"[random.integers(2)]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, place / f"{number}.wav")
    score("Random labels", folder, "accuracy", "--data", folder / "noise")


def joined(folder):
    """Two to four digits by one speaker. No recording is in more than one part."""
    random, rows, data = np.random.default_rng(0), [("file", "text", "split")], folder / "joined"
    data.mkdir()
    named = [(file, *file.stem.split("_")) for file in sorted(FSDD.iterdir())]
    parts = {"test": (range(5), 200), "validation": ([5], 60), "train": (range(6, 50), 600)}
    for part, (takes, count) in parts.items():
        for _ in range(count):
            speaker = named[random.integers(len(named))][2]
            own = [each for each in named if each[2] == speaker and int(each[3]) in takes]
            chosen = [own[each] for each in random.integers(len(own), size=random.integers(2, 5))]
            samples = np.concatenate([soundfile.read(each[0])[0] for each in chosen])
            soundfile.write(data / (name := f"{len(rows)}.wav"), samples, 8000)
            rows.append((name, " ".join(WORDS[int(each[1])] for each in chosen), part))
    with (data / "said.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    options = "--data", data, "--target", "text", "--task", "transcribe"
    score("Joined digits", folder, "character_error", *options)


def motors(folder):
    """Long stereo MP3s of a hum: alone, with bursts of noise, or with a faint tone of any pitch."""
    random, rate = np.random.default_rng(0), 44_100
    for number in range(45):
        name = ("hum", "rattle", "whine")[number % 3]
        turns = 2 * np.pi * np.arange(int(rate * random.uniform(6, 14))) / rate
        pitch = random.uniform(90, 130)
        samples = 0.1 * sum(np.sin(pitch * n * turns) / n for n in (1, 2, 3))
        samples += random.normal(0, 0.03, len(turns))
        if name == "rattle":
            bursts = random.normal(0, 0.1, len(turns))
            samples += np.where(np.sin(random.uniform(3, 9) * turns) > 0.9, bursts, 0)
        if name == "whine":
            samples += 0.015 * np.sin(random.uniform(2500, 5000) * turns)
        stereo = np.c_[samples, 0.7 * np.roll(samples, 9)] * random.uniform(0.3, 2)
        (place := folder / "motors" / name).mkdir(parents=True, exist_ok=True)
        soundfile.write(place / f"{number}.mp3", stereo, rate)
    score("Generated motors", folder, "accuracy", "--data", folder / "motors")


def scaling(folder):
    os.environ["LAYERLOOM_CACHE"] = str(folder / "cache")
    random = np.random.default_rng(0)
    for count in (2000, 20_000):
        for number in range(count):
            (place := folder / f"{count}/{'ab'[number % 2]}").mkdir(parents=True, exist_ok=True)
            soundfile.write(place / f"{number}.wav", random.normal(0, 0.1, 8000), 8000)
        for state in ("first", "cached"):
            started, before = time.perf_counter(), cpu_seconds()
            layerloom("new", folder / "p.layerloom", "--force", "--data", folder / str(count))
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(f"{count:,} files, {state}: {time.perf_counter() - started:.1f} s, "
                  f"{cpu_seconds() - before:.1f} CPU seconds, peak {peak:.0f} MB")  # fmt: skip


JOBS = {
    "scaling": scaling,  # first, since the peak is that of any command so far
    "takes": lambda folder: digits(folder, *TAKES),
    "gru": lambda folder: digits(folder, *TAKES, "--template", "speech-gru"),
    "speakers": lambda folder: [
        digits(folder, "--split-by", f"test:name 2={each}")
        for each in ("george", "nicolas", "theo")
    ],
    "noise": noise,
    "joined": joined,
    "motors": motors,
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=list(JOBS))
    for name in arguments.parse_args().names:
        with tempfile.TemporaryDirectory() as scratch:
            JOBS[name](Path(scratch))


if __name__ == "__main__":
    main()
