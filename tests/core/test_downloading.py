"""Downloads show their size and progress, can be cancelled, give up, and name the cause."""

import socket
from functools import partial

import pytest
from huggingface_hub import constants

from layerloom.data import fetching
from layerloom.data.builtin.downloads import download, downloaded
from layerloom.data.pretrained import asking_first, locate_weights, needs_download
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.progress import Cancelled, reporting_to
from layerloom.storage.project_file import load_project

WEIGHTS = "hf://timm/resnet18.a1_in1k"
BOTH = pytest.mark.parametrize(
    "fetch", [partial(locate_weights, WEIGHTS), partial(download, "mnist")], ids=["weights", "set"]
)


def test_weights_are_announced_with_their_size_and_fetched_once(cli, hub):
    assert "ResNet-18 (47 MB) from 127.0.0.1" in cli("import", "resnet18", "p.layerloom").err
    hub.requests.clear()
    assert locate_weights(WEIGHTS).read_bytes() == hub.content and not hub.requests


def test_nothing_is_requested_before_the_answer_is_yes(hub):
    asked = []
    with asking_first(asked.append), pytest.raises(UserError, match="chose not to"):
        locate_weights(WEIGHTS)
    assert "47 MB" in asked[0] and not hub.requests


@BOTH
@pytest.mark.parametrize(
    ("status", "words"), [(403, "refused"), (429, "too many requests"), (503, "the error 503")]
)
def test_a_refusal_is_not_called_offline(hub, fetch, status, words):
    hub.status = status
    with pytest.raises(UserError, match=words) as raised:
        fetch()
    assert "offline" not in str(raised.value)


@BOTH
@pytest.mark.parametrize("stalls", ["at once", "halfway"])
def test_a_silent_server_is_given_up_on(hub, fetch, stalls, monkeypatch):
    assert fetching.PATIENCE_SECONDS < 30
    monkeypatch.setattr(fetching, "PATIENCE_SECONDS", 0.3)
    hub.stalls = stalls
    with pytest.raises(UserError, match="sent nothing"):
        fetch()


@BOTH
def test_progress_is_shown_and_a_cancel_does_not_wait_for_the_server(hub, fetch):
    def listen(doing, share):
        if share:
            raise Cancelled

    hub.stalls = "halfway"
    with pytest.raises(Cancelled), reporting_to(listen):
        fetch()
    assert needs_download(WEIGHTS) and not downloaded("mnist")


def test_a_folder_of_photos_tries_once_and_then_gets_a_small_cnn(cli, tmp_path, photos, hub):
    hub.status = 403
    said = cli("new", "p.layerloom", "--data", photos).out
    assert "403" in said and "small CNN" in said
    assert sum("safetensors" in each for each in hub.requests) == 1
    assert not load_project(tmp_path / "p.layerloom").start_from
    assert cli("check", "p.layerloom", "--json").json["parameters"] < 2_000_000


def test_a_host_that_cannot_be_reached_is_called_offline(cli, hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        template = f"http://127.0.0.1:{closed.getsockname()[1]}/{{repo_id}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        assert "offline" in cli("import", "resnet18", "p.layerloom", status=1).err
