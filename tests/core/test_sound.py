"""Sound: reading it, the spectrogram, augmentation, transcripts, predictions and exports."""

import json
import shutil
from functools import partial
from pathlib import Path

import jiwer
import numpy as np
import onnxruntime
import pytest
import scipy.fft
import soundfile
import torch

from layerloom.analysis.analyse import analyse
from layerloom.data.dataset import pinned
from layerloom.data.loading import load_dataset
from layerloom.data.suggestions import ANSWER, Suggestion
from layerloom.project import edits
from layerloom.project.data_settings import DataSettings, GeneratedOrigin
from layerloom.project.recipe import Recipe
from layerloom.project.schema import DataField
from layerloom.project.typed_settings import with_typed
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.feeding import read_batches
from layerloom.runtime.kinds.sound import clips
from layerloom.runtime.kinds.sound.augmentation import augment
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.scoring.kinds.transcripts import Transcribed
from layerloom.training.network import build_network
from layerloom.workflows.starting import new_project, suggested_project
from layerloom.workflows.suggesting import project_for
from tests.core.test_export import assert_python_export_works
from tests.helpers import (
    answered,
    chain,
    conv,
    data_at,
    linear,
    read_csv,
    said,
    sketch,
    train,
    write_csv,
)
from tests.sounds import RATE, tone, write_sound, write_tones


def read(path, *typed):
    return load_dataset(with_typed(data_at(path), typed))


def files_in(dataset):
    """Of each part of the split."""
    return [{dataset.sample_names[row] for row in rows} for rows in dataset.splits]


def test_every_format_rate_depth_and_number_of_channels_gives_the_same_samples(tmp_path):
    forms = {
        "a.WAV": (8000, 1, {"subtype": "PCM_U8", "format": "WAV"}, 0.01),
        "b.wav": (44100, 2, {"subtype": "PCM_24"}, 0.001),
        "c.wav": (96000, 6, {"subtype": "FLOAT"}, 0.001),
        "d.flac": (22050, 2, {}, 0.001),
        "e.ogg": (16000, 1, {}, 0.05),
        "é f.mp3": (48000, 2, {}, 0.05),
        "g.aiff": (11025, 1, {}, 0.001),
    }
    folder = write_tones(tmp_path / "set", 6, seconds=0.4)
    for name, (rate, channels, form, _) in forms.items():
        samples = np.tile(tone(440, 0.4, rate)[:, None], channels)
        write_sound(folder / "low" / name, samples, rate, **form)
    dataset = read(folder)
    assert (dataset.schema.fields[0].rate, sum(map(len, dataset.splits))) == (RATE, 13)
    for name, (*_, tolerance) in forms.items():
        found = dataset.fields["sound"][dataset.sample_names.index(f"low/{name}"), 0]
        np.testing.assert_allclose(found[400:-400], tone(440, 0.4)[400:-400], atol=tolerance)


def spoil(folder):
    """Gives why each file that it adds cannot be used."""
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * RATE)
    reasons = {"empty.wav": "empty", "none.wav": "empty", "quiet.wav": "silent"}
    (folder / "empty.wav").touch()
    write_sound(folder / "none.wav", np.zeros(0))
    write_sound(folder / "quiet.wav", np.zeros(1600))
    write_sound(folder / "nan.wav", np.full(1600, np.nan), subtype="FLOAT")
    (folder / "text.wav").write_text("not a sound", encoding="utf-8")
    for suffix in ("wav", "flac", "ogg", "mp3"):
        whole = (path := write_sound(folder / f"cut.{suffix}", noise)).read_bytes()
        path.write_bytes(whole[: len(whole) * 2 // 3])
        reasons[path.name] = "cut short"
    return reasons | {"nan.wav": "not numbers", "text.wav": "not a sound file"}


def test_clips_that_cannot_be_used_are_listed_and_cost_nothing_else(tmp_path):
    clean = read(folder := write_tones(tmp_path / "set", 12))
    reasons = spoil(folder / "low")
    spoiled = read(folder)
    for name, reason in reasons.items():
        assert [note for note in spoiled.notes if f"'low/{name}'" in note and reason in note], name
    assert spoiled.schema == clean.schema and files_in(spoiled) == files_in(clean)
    rows = [spoiled.sample_names.index(name) for name in clean.sample_names]
    np.testing.assert_array_equal(spoiled.fields["sound"][rows], clean.fields["sound"])


def test_a_wav_whose_recorder_left_its_length_open_is_whole(tmp_path):
    path = write_tones(tmp_path / "set", 6) / "low/0.wav"
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:])
    assert sum(map(len, read(tmp_path / "set").splits)) == 6


def test_only_changed_files_are_decoded_again(tmp_path, monkeypatch):
    read(folder := write_tones(tmp_path / "set", 8, seconds=0.4), "sound.length=0.2")
    write_sound(folder / "high/1.wav", tone(900, 0.6))
    decoded, decode = [], clips.read_windows
    monkeypatch.setattr(
        clips, "read_windows", lambda path, form: decoded.append(path.name) or decode(path, form)
    )
    dataset = read(folder, "sound.length=0.2")
    assert decoded == ["1.wav"]
    stored = np.concatenate([soundfile.read(each)[0] for each in sorted(folder.rglob("*.wav"))])
    np.testing.assert_array_equal(dataset.fields["sound"].ravel(), stored)


def test_a_part_of_the_name_is_the_label_or_the_speaker_once_the_user_says_which(tmp_path):
    settings = data_at(write_tones(tmp_path / "set", 32, "{pitch}_{speaker}_{number}.wav"))
    settings = pinned(settings, load_dataset(settings))
    which, _ = load_dataset(settings).questions
    assert which.blocks
    settings = answered(settings, which, "name 1: 'high', 'low'")
    (who,) = load_dataset(settings).questions
    dataset = load_dataset(answered(settings, who, who.answers[0].label))
    assert not dataset.questions and dataset.schema.fields[1].classes == ("high", "low")
    speakers = [{name.split("_")[1] for name in part} for part in files_in(dataset)]
    assert sorted(map(len, speakers)) == [1, 1, 2] and len(set.union(*speakers)) == 4
    named = load_dataset(with_typed(settings, ["split_by=test:name 2=bo"]))
    assert files_in(named)[2] == {each.name for each in (tmp_path / "set").glob("*_bo_*")}
    with pytest.raises(UserError, match="'name 2' has no 'eve', only 'ann'"):
        load_dataset(with_typed(settings, ["split_by=test:name 2=eve"]))


@pytest.mark.parametrize(
    ("given", "suffix", "typed"),
    [("", ".wav", []), ("labels.csv", ".wav", []), ("labels.csv", "", ["roles.clip=sound"])],
)
def test_a_sheet_gives_the_labels_and_the_speakers(tmp_path, given, suffix, typed):
    folder = write_tones(tmp_path / "set", 24, "audio/c{number}.wav")
    rows = [[f"c{n}{suffix}", f"s{n // 4}", n * 7 % 5, "ab"[n % 2]] for n in range(25)]
    write_csv(folder / "labels.csv", [["clip", "speaker", "room", "kind"], *rows])
    dataset = read(folder / given, "target=kind", *typed)
    assert [each.name for each in dataset.schema.fields] == ["sound", "kind"]
    assert dataset.encoding.targets.by == ["speaker"] and "c24" in " ".join(said(dataset))
    assert "Not used: 'room'" in " ".join(dataset.notes)
    pitches = np.abs(np.fft.rfft(dataset.fields["sound"][:24, 0])).argmax(1) * 5
    assert (pitches > 1000).tolist() == (dataset.fields["kind"][:24] == 1).tolist()


def test_sound_without_labels_is_refused(tmp_path):
    with pytest.raises(UserError, match="has sound, but no labels"):
        read(write_tones(tmp_path / "set", 6, "{number}.wav"))


@pytest.mark.parametrize("method", ["auto", "random", "time", "group:speaker"])
def test_the_windows_of_a_clip_stay_in_one_part(tmp_path, method):
    folder = write_tones(tmp_path / "set", 13, "{number}.wav", seconds=0.7)
    rows = [[f"{n}.wav", "" if n > 2 else f"s{n}", "ab"[n % 2]] for n in range(13)]
    write_csv(folder / "labels.csv", [["file", "speaker", "label"], *rows])
    dataset = read(folder, "sound.length=0.1", f"split_by={method}")
    assert len(dataset.fields["sound"]) == 13 * 7
    assert all(parts := files_in(dataset)) and sum(map(len, parts)) == 13


def test_length_cannot_tell_the_label(tmp_path):
    random = np.random.default_rng(0)
    for number in range(20):
        name, seconds = (("short", 0.2), ("long", 0.6))[number % 2]
        write_sound(
            tmp_path / f"set/{name}/{number}.wav", random.normal(0, 0.1, int(seconds * RATE))
        )
    dataset = read(tmp_path / "set")
    assert dataset.schema.fields[0].shape == (1, 0.2 * RATE)  # so nothing needs filling
    assert "lengths differ with 'label'" in " ".join(dataset.notes)
    # Where a short clip does fill a window, there is no silence and no dip where it ends.
    filled = read(tmp_path / "set", "sound.length=0.6").fields["sound"][10:, 0]
    np.testing.assert_allclose(filled.reshape(10, -1, 80).std(axis=(0, 2)), 0.1, rtol=0.12)


@pytest.mark.parametrize(("rate", "mfcc"), [(8000, "off"), (22050, "off"), (16000, 13)])
def test_the_spectrogram_agrees_with_transformers_and_scipy(rate, mfcc):
    from transformers import audio_utils

    project = sketch((1,))
    field = DataField(name="x", role="input", shape=(1, 3001), holds="sound", rate=rate)
    project = project.replace(data_schema=project.data_schema.with_field(field))
    layer = "spectrogram", {"mfcc": mfcc}
    network = build_network(chain(project, layer, "global_pool", linear()))
    samples = tone(700, 3001 / rate, rate) + np.random.default_rng(0).normal(0, 0.05, 3001)
    found = network.tap([torch.tensor(samples[None, None], dtype=torch.float32)])["spectrogram1"]
    frame, hop = 256 if rate == 8000 else 512, round(rate / 100)
    filters = audio_utils.mel_filter_bank(frame // 2 + 1, 40, 0, rate / 2, rate)
    window = audio_utils.window_function(frame, "hann")
    power = audio_utils.spectrogram(
        samples, window, frame, hop, power=2, pad_mode="constant", mel_filters=filters
    )
    expected = np.log(power + 1e-4)
    expected = expected if mfcc == "off" else scipy.fft.dct(expected, axis=0, norm="ortho")[:mfcc]
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


def augmented(sounds, target="category", **settings):
    given, wanted = (Terminal(e, e, [], "none", [], [], e) for e in ("sound", target))
    settings = dict.fromkeys(("shift", "gain", "noise", "bands"), 0) | settings
    batch = {"sound": torch.tensor(sounds[:, None], dtype=torch.float32)}
    return augment(batch, Signature([given], [wanted], False, None), settings, [0])["sound"][:, 0]


def test_each_augmentation_stays_within_its_setting():
    click = np.tile(np.arange(1000) == 500, (200, 1))
    moves = augmented(click, shift=0.2).argmax(1) - 500
    assert -200 <= moves.min() < -180 and 180 < moves.max() <= 200
    spoken = np.tile(np.arange(1000) < 900, (200, 1)) * np.arange(1, 1001)
    assert (augmented(spoken, "transcript", shift=0.5).argmax(1) >= 899).all(), "nothing wraps"
    decibels = 20 * augmented(click, gain=6)[:, 500].log10()
    assert -6 <= decibels.min() < -5.5 and 5.5 < decibels.max() <= 6
    noise = np.random.default_rng(0).normal(size=(200, 1000))
    levels = (augmented(noise, noise=0.3).numpy() - noise).std(axis=1)
    assert 0.4 < (levels < 1e-6).mean() < 0.6 and 0.25 < levels.max() < 0.33
    gone = [np.flatnonzero(e < 1e-3) for e in np.abs(np.fft.rfft(augmented(noise, bands=0.25)))]
    assert all((np.diff(each) == 1).all() for each in gone)
    assert 1.3 < max(np.log2(each[-1] / each[0]) for each in gone if len(each)) <= 1.5


@pytest.mark.usefixtures("onnx_operators_read_once")
def test_train_predict_over_time_and_export(cli, fit, predicted, tmp_path):
    folder = write_tones(tmp_path / "set", 40)
    assert fit(folder, epochs=12)["test"]["accuracy"] == 1
    # With the training clips' hiss. Without any, the answer depends on the seed.
    hiss = np.random.default_rng(1).normal(0, 0.014, 9600)
    parts = [tone(350, 0.4, 16000) + hiss[:6400], np.zeros(8000), tone(1800, 0.6, 16000) + hiss]
    write_sound(tmp_path / "new/long.flac", np.concatenate(parts), 16000)
    write_sound(tmp_path / "new/quiet.wav", np.zeros(800))
    shutil.copy(folder / "low/0.wav", tmp_path / "new/short.wav")
    long, quiet, short = predicted("new")
    assert (long["file"], quiet["prediction"], short["prediction"]) == ("long.flac", "", "low")
    (alone,) = predicted("new/short.wav")
    assert float(alone["p_low"]) == pytest.approx(float(short["p_low"]), abs=1e-6)
    assert "silent" in cli("predict", "run", "new", "--out", "out.csv", "--over-time").err
    timed = read_csv("out.csv")[:8]
    assert [[timed[n][key] for key in ("start", "end", "prediction")] for n in (0, 3, 7)] == [
        ["0.000", "0.200", "low"], ["0.600", "0.800", ""], ["1.300", "1.500", "high"],
    ]  # fmt: skip
    heard = [float(row["p_low"]) for row in timed if row["p_low"]]
    assert float(long["p_low"]) == pytest.approx(np.mean(heard), abs=1e-5)

    expected = np.float64([[row["p_high"], row["p_low"]] for row in predicted(folder)])
    raw = np.stack([soundfile.read(e, dtype="float32")[0] for e in sorted(folder.rglob("*.wav"))])
    cli("export", "run", "--format", "onnx", "--out", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    (batch,) = read_batches(folder, session.get_modelmeta().custom_metadata_map)
    np.testing.assert_array_equal(batch["sound"][:, 0], raw)
    np.testing.assert_allclose(session.run(None, batch)[0], expected, atol=1e-4)
    cli("export", "run", "--format", "pt2", "--out", "m.pt2")
    found = torch.export.load("m.pt2").module()(torch.from_numpy(raw[:, None]))[0]
    np.testing.assert_allclose(found.detach(), expected, atol=1e-4)


def test_the_scores_of_transcripts_agree_with_jiwer():
    random = np.random.default_rng(0)
    texts = [
        " ".join(random.choice(["a", "ab", "bé", "abc"], n)) for n in random.integers(1, 5, 60)
    ]
    true, heard = texts[:30], ["", texts[1], *texts[32:]]
    scores = Transcribed.of(true, heard).scores()
    assert scores["character_error"] == pytest.approx(jiwer.cer(true, heard))
    assert scores["word_error"] == pytest.approx(jiwer.wer(true, heard))
    assert scores["sequence_error"] == pytest.approx(np.mean(np.array(true) != heard))


def test_ctc_learns_where_each_letter_is_spoken(tmp_path):
    data = DataSettings(origin=GeneratedOrigin(pattern="speech", samples=100), task="transcribe")
    dataset, recipe = load_dataset(data), Recipe(epochs=50, batch_size=8, learning_rate=0.02)
    stages = [conv(32, 5), "batch_norm", "relu"] * 2
    parts = [("spectrogram", {"hop": 40}), "batch_norm", *stages, *ANSWER]
    project = project_for(Suggestion(parts=parts, recipe=recipe), dataset).replace(data=data)
    metrics = train(project, tmp_path / "run").report().metrics
    assert metrics["test"]["character_error"] < 0.2 < 0.6 < metrics["baseline"]["character_error"]


def test_transcripts_from_a_sheet_are_scored_as_predicted_and_exported(
    cli, fit, predicted, tmp_path
):
    folder = write_tones(tmp_path / "set", 30, "{number}.wav")
    write_sound(folder / "30.wav", tone(300, 1.5))
    rows = [[f"{n}.wav", f"{'lh'[n % 2]}  0{n} x" if n else ""] for n in range(31)]
    write_csv(folder / "said.csv", [["file", "sentence"], *rows])
    assert "character_error" in fit(folder, epochs=2)["test"]
    dataset = read(folder)
    notes = " ".join(dataset.notes)
    assert (
        "no transcript: '0.wav'" in notes and "longer than the window of 0.4 s: '30.wav'" in notes
    )
    assert dataset.encoding.fields["sentence"].spelled(dataset.fields["sentence"][7:8]) == [
        "h 07 x"
    ]
    long = predicted(folder / "30.wav")
    assert list(long[0]) == ["file", "start", "end", "prediction"]
    assert [row["end"] for row in long] == ["0.400", "0.800", "1.200", "1.500"]
    assert_python_export_works(cli, tmp_path, folder)
    carried = json.loads(Path("model/model.json").read_text(encoding="utf-8"))["carries"]
    assert "a vocabulary of 14 characters from 'sentence'" in carried


def test_too_few_steps_for_the_longest_transcript_are_a_problem():
    project = suggested_project(DataSettings(origin=GeneratedOrigin(pattern="speech", samples=40)))
    node = next(each for each in project.graph.nodes if each.type == "spectrogram")
    (problem,) = analyse(edits.set_settings(project, node.id, {"hop": 200})).errors
    assert "each of up to 9 characters" in problem.message


def test_a_typed_augmentation_changes_only_itself_even_if_it_is_zero(tmp_path):
    for n in range(12):
        write_sound(tmp_path / "ab"[n % 2] / f"{n}.wav", tone(300 + 50 * n))
    usual = new_project(None, tmp_path).data.augmentation
    typed = partial(with_typed, typed=["augmentation.gain=0"])
    assert usual.gain and usual.shift
    assert new_project(None, tmp_path, adjust=typed).data.augmentation == usual.replace(gain=0)


def test_predictions_list_the_sounds_that_cannot_be_read(cli, fit, tmp_path):
    for n in range(12):
        write_sound(tmp_path / "set" / "ab"[n % 2] / f"{n}.wav", tone(300 + 50 * n))
    fit("set", epochs=1)
    Path("set/a/memo.m4a").write_bytes(b"sound")
    done = cli("predict", "run", "set", "--out", "out.csv")
    assert "memo.m4a" in done.out + done.err
    assert "Convert" in cli("predict", "run", "set/a/memo.m4a", "--out", "o.csv", status=1).err


@pytest.mark.parametrize(
    ("suffixes", "rates", "told"),
    [
        (["wav", "ogg"], [8000], ".wav files"),
        (["wav"], [8000, 16000], "8,000 Hz"),
        (["wav", "wav", "ogg", "ogg"], [8000, 8000, 16000], ""),
    ],
)
def test_a_format_or_rate_that_goes_with_the_class_is_told(tmp_path, suffixes, rates, told):
    for n in range(24):
        rate, name = rates[n % len(rates)], f"{n}.{suffixes[n % len(suffixes)]}"
        write_sound(tmp_path / "ab"[n % 2] / name, tone(300 + 50 * n, rate=rate), rate)
    notes = [each for each in read(tmp_path).notes if "how a clip was saved" in each]
    assert [told in each for each in notes] == ([True] if told else [])


def test_transcripts_that_match_no_clip_are_named(tmp_path):
    write_tones(tmp_path, 6, "{number}.wav")
    write_csv(tmp_path / "said.csv", [["path", "text"], ["other.mp3", "one two"]])
    with pytest.raises(UserError, match=r"could not be used.*said\.csv"):
        read(tmp_path, "task=transcribe")
