"""Samples that would give each other away stay in one part of the split, or the user is asked."""

import numpy as np
import pytest
from PIL import Image

from layerloom.data.loading import load_dataset
from layerloom.project.typed_settings import with_typed
from tests.helpers import answered, data_at, write_csv
from tests.sounds import RATE, tone, write_sound, write_tones


def crossing(dataset, group_of):
    train, *others = ({group_of(row) for row in part} for part in dataset.splits)
    assert all(others)
    return train & set.union(*others)


def calls(folder, column, mood_of):
    write_tones(folder, 36, "audio/c{number}.wav")
    names = "george", "jackson", "lucas", "nicolas", "theo", "yara"
    rows = [[f"c{n}.wav", names[n // 6], mood_of(n)] for n in range(36)]
    write_csv(folder / "labels.csv", [["file", column, "mood"], *rows])
    return data_at(folder, targets=("mood",))


@pytest.mark.parametrize("column", ["speaker", "speakerId"])
def test_a_few_named_speakers_stay_together(tmp_path, column):
    dataset = load_dataset(calls(tmp_path, column, lambda n: "ab"[n % 2]))
    assert not dataset.questions and not crossing(dataset, lambda row: row // 6)


@pytest.mark.parametrize(("step", "waits"), [(1, False), (6, True)])
def test_training_waits_if_an_unused_column_tells_the_label(tmp_path, step, waits):
    settings = calls(tmp_path, "actor", lambda n: "ab"[n // step % 2])
    (question,) = load_dataset(settings).questions
    assert question.blocks == waits
    assert not crossing(load_dataset(answered(settings, question, "actor")), lambda row: row // 6)


def test_another_name_for_the_class_is_no_group(tmp_path):
    assert not load_dataset(calls(tmp_path, "code", lambda n: "abcdef"[n // 6])).questions


def test_a_clip_in_two_formats_stays_together(tmp_path):
    for n in range(40):
        write_sound(
            tmp_path / "ab"[n // 20] / f"{n // 2}.{('wav', 'ogg')[n % 2]}", tone(300 + n // 2 * 50)
        )
    dataset = load_dataset(data_at(tmp_path))
    assert not crossing(dataset, lambda row: dataset.sample_names[row][:-4])


def test_a_depth_that_goes_with_the_class_is_told(tmp_path):
    for n in range(24):
        depth = ("PCM_16", "PCM_U8")[n % 2]
        write_sound(tmp_path / "ab"[n % 2] / f"{n}.wav", tone(300 + 50 * n), RATE, subtype=depth)
    assert any("bit PCM go with" in each for each in load_dataset(data_at(tmp_path)).notes)


@pytest.mark.parametrize(
    ("one", "other"),
    [("so I told the {} about it.", "So I told the {} about it"), ("{}", "{title}")],
)
def test_texts_that_differ_in_case_or_the_final_mark_stay_together(tmp_path, one, other):
    words = ["".join(e) for e in np.random.default_rng(0).choice(list("abcdefgh"), (60, 7))]
    rows = [
        [e.format(w, title=w.title()), "xy"[n % 2]]
        for n, w in enumerate(words)
        for e in (one, other)
    ]
    settings = data_at(write_csv(tmp_path / "t.csv", [["text", "label"], *rows]))
    dataset = load_dataset(with_typed(settings, ["roles.text=text", "text.encoder=none"]))
    assert not crossing(dataset, lambda row: row // 2)


def scenes(folder, name, count=8, are_alike=True):
    """Six views of each, with masks."""
    random = np.random.default_rng(0)
    for scene in range(count):
        for view in range(6):
            if not (view and are_alike):
                ground = np.kron(random.integers(200, size=(8, 8)), np.ones((4, 4)))
            path = folder / name.format(scene=scene, view=view)
            path.parent.mkdir(exist_ok=True)
            Image.fromarray((ground + random.integers(9, size=(32, 32))).astype("u1")).save(path)
            Image.fromarray((ground > 100).astype("u1") * 255).save(
                path.with_stem(f"{path.stem}_mask")
            )
    return data_at(folder)


def test_with_masks_each_of_many_folders_stays_together(tmp_path):
    dataset = load_dataset(scenes(tmp_path, "TCGA_{scene}/{view}.png", are_alike=False))
    assert not crossing(dataset, lambda row: row // 6)


def test_with_masks_a_few_folders_are_kinds(tmp_path):
    dataset = load_dataset(scenes(tmp_path, "kind{scene}/{view}.png", 3, are_alike=False))
    assert crossing(dataset, lambda row: row // 6) and not dataset.questions


@pytest.mark.parametrize("are_alike", [True, False])
def test_training_waits_if_images_with_one_part_of_a_name_are_alike(tmp_path, are_alike):
    settings = scenes(tmp_path, "00{scene}_0{view}.png", are_alike=are_alike)
    (question,) = load_dataset(settings).questions
    assert question.blocks == are_alike
    assert not crossing(load_dataset(answered(settings, question, "name 1")), lambda row: row // 6)


def test_frames_with_boxes_split_as_blocks(tmp_path):
    random = np.random.default_rng(0)
    grounds = np.kron(random.integers(200, size=(8, 8, 8)), np.ones((1, 4, 4)))
    for n in range(96):
        frame = grounds[n // 12] + random.integers(9, size=(32, 32))
        Image.fromarray(frame.astype("u1")).save(tmp_path / f"frame_{n:06}.png")
        (tmp_path / f"frame_{n:06}.txt").write_text("0 0.5 0.5 0.4 0.4", encoding="utf-8")
    (tmp_path / "train.txt").write_text("".join(f"frame_{n:06}.png\n" for n in range(96)), "utf-8")
    assert np.concatenate(load_dataset(data_at(tmp_path)).splits).tolist() == list(range(96))
