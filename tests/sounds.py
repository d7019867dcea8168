"""Sound files for tests."""

import numpy as np
import soundfile

RATE = 8000


def tone(hertz, seconds=0.2, rate=RATE, level=0.4):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def write_sound(path, samples, rate=RATE, **form):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **form)
    return path


def write_tones(folder, count=24, name="{pitch}/{number}.wav", seconds=0.2):
    """Low and high ones in turn, from four speakers."""
    random = np.random.default_rng(0)
    for number in range(count):
        pitch, speaker = ("low", "high")[number % 2], ("ann", "bo", "cy", "di")[number // 2 % 4]
        samples = tone(random.uniform(300, 400) * (1, 5)[number % 2], seconds)
        place = name.format(pitch=pitch, speaker=speaker, number=number)
        write_sound(folder / place, samples + random.normal(0, 0.01, len(samples)))
    return folder
