"""The network follows what an answer or an option makes of a folder of images."""

from layerloom.project.data_settings import DataSettings
from layerloom.workflows import photos
from layerloom.workflows.pretrained import pretrained_network
from tests.core.test_full_size import write_pairs
from tests.helpers import data_at


def test_answering_that_folders_are_pairs_gives_a_network_that_trains(user, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(photos, "locate_weights", lambda *wanted: asked.append(wanted))
    write_pairs(tmp_path / "pairs")
    user.window.files.start_from(tmp_path / "pairs")
    user.settle()
    user.press("Predict clean")
    user.settle()
    assert user.editor.project.data_schema.fields[1].holds == "target image"
    assert not user.editor.analysis.errors and not asked


def test_the_size_for_a_pretrained_network_is_not_kept_for_another(pictures):
    def sized(side) -> DataSettings:
        settings = data_at(pictures)
        return settings.replace(images=settings.images.replace(size=(side, side)))

    suggested = pretrained_network("dinov2").replace(data=sized(224))
    assert photos.without_chosen_size(sized(224), suggested).images.size == "auto"
    assert photos.without_chosen_size(sized(96), suggested).images.size == (96, 96)
