import numpy as np
import pytest
from PIL import Image

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import BundledOrigin, DataSettings, GeneratedOrigin
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.image.form import ImageForm
from tests.helpers import SAMPLE, data_at, read_idx, shared, write_idx, write_pngs

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 6, 8), np.uint8)
LABELS = np.arange(20, dtype=np.uint8) % 2


def pixels_of(path, *form):
    source = load_dataset(data_at(path)).encoding.open(path, to_predict=True)
    return source.images(ImageForm(*form))


def test_a_folder_for_each_class_without_the_clutter_of_an_archive(tmp_path):
    write_pngs(tmp_path / "wrapper", PIXELS, ["cat", "Dog"] * 10)
    for clutter in ("wrapper/cat/._00000.png", "wrapper/Thumbs.db", "__MACOSX/wrapper/cat/a.png"):
        (tmp_path / clutter).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / clutter).write_text("not an image")
    dataset = load_dataset(data_at(tmp_path))
    assert dataset.schema.fields[1].classes == ("cat", "Dog")
    for index in (0, 1):
        found = dataset.fields["image"][dataset.fields["label"] == index, 0]
        assert np.array_equal(found, PIXELS[index::2])


def test_train_and_test_folders_are_the_split_and_not_classes(tmp_path):
    write_pngs(tmp_path / "Train", PIXELS[:14], LABELS)
    write_pngs(tmp_path / "test", PIXELS[14:], LABELS)
    dataset = load_dataset(data_at(tmp_path))
    assert dataset.schema.fields[1].classes == ("0", "1")
    assert list(map(len, dataset.splits)) == [12, 2, 6]
    assert {image.tobytes() for image in dataset.fields["image"][dataset.splits.test]} == {
        image.tobytes() for image in PIXELS[14:]
    }


def test_one_picture_saved_in_several_ways_reads_the_same(tmp_path):
    picture = Image.fromarray(PIXELS[0])
    for mode in ("L", "RGB", "RGBA", "P"):
        picture.convert(mode).save(tmp_path / f"{mode}.PNG")
    Image.fromarray(PIXELS[0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    picture.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    assert (pixels_of(tmp_path, 1, 6, 8) == PIXELS[0]).all()


def test_sixteen_bits_stay_distinct_and_transparency_is_white(tmp_path):
    Image.fromarray(np.array([[0, 300, 30000, 65535]], np.uint16)).save(tmp_path / "deep.png")
    assert np.allclose(
        pixels_of(tmp_path / "deep.png", 1, 1, 4).ravel() * 257, [0, 300, 30000, 65535]
    )
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    assert (pixels_of(tmp_path / "clear.png", 3, 2, 2) == 255).all()


def test_a_damaged_image_is_named_and_left_out(tmp_path):
    damaged = write_pngs(tmp_path, PIXELS, LABELS) / "1" / "00003.png"
    damaged.write_bytes(damaged.read_bytes()[:60])
    dataset = load_dataset(data_at(tmp_path))
    assert "Left out 1 unreadable image. '1/00003.png': image file is truncated" in dataset.notes[0]
    used = {dataset.sample_names[row] for row in np.concatenate(dataset.splits)}
    assert len(used) == 19 and "1/00003.png" not in used
    with pytest.raises(UserError, match=r"00003\.png cannot be read as an image"):
        load_dataset(data_at(damaged))


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_files_keep_their_own_test_set(tmp_path, suffix):
    write_idx(tmp_path, "train", PIXELS[:14], LABELS[:14], suffix)
    write_idx(tmp_path, "t10k", PIXELS[14:], LABELS[14:], suffix)
    dataset = load_dataset(data_at(tmp_path))
    assert np.array_equal(dataset.fields["image"][:, 0], PIXELS)
    assert np.array_equal(dataset.fields["label"], LABELS)
    assert dataset.splits.test.tolist() == list(range(14, 20))


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_missing_and_truncated_idx_files_are_named(tmp_path, suffix):
    write_idx(tmp_path, "train", PIXELS, LABELS, suffix)
    with pytest.raises(UserError, match="lacks t10k-images-idx3-ubyte"):
        load_dataset(data_at(tmp_path))
    write_idx(tmp_path, "t10k", PIXELS, LABELS, suffix)
    path = tmp_path / f"t10k-images-idx3-ubyte{suffix}"
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(UserError, match=r"t10k-images-idx3-ubyte.* is damaged or cut short"):
        load_dataset(data_at(tmp_path))


def test_the_bundled_sample_has_class_names():
    dataset = load_dataset(DataSettings(origin=BundledOrigin(name="fashion-mnist-sample")))
    names = (SAMPLE / "classes.txt").read_text().splitlines()
    expected = [names[label] for label in read_idx(SAMPLE, "t10k")[1]]
    assert [dataset.class_name(row) for row in dataset.splits.test] == expected


@pytest.mark.parametrize("pattern", ["xor", "circles", "moons", "spirals", "blobs"])
def test_generated_points_have_classes_that_their_neighbours_share(pattern):
    from sklearn.neighbors import KNeighborsClassifier

    dataset = load_dataset(DataSettings(origin=GeneratedOrigin(pattern=pattern)))
    (points, labels), (train, _, test) = dataset.fields.values(), dataset.splits
    assert (
        KNeighborsClassifier().fit(points[train], labels[train]).score(points[test], labels[test])
        > 0.93
    )


def test_real_photos_of_mixed_sizes():
    dataset = load_dataset(data_at(shared("images/ants_bees")))
    assert dataset.fields["image"].shape == (398, 3, 64, 64)
    assert dataset.schema.fields[1].classes == ("ants", "bees")
    assert dataset.schema.samples.validation == 153
