"""One click from a trained head to fine-tuning."""

from layerloom.project.document import Project
from tests.helpers import chain, conv, data_at, linear, train, with_recipe


def test_fine_tuning_goes_on_from_the_run_on_show(user, pictures, tmp_path):
    def project(**front):
        layers = conv(4, **front), "flatten", linear()
        return with_recipe(chain(Project(data=data_at(pictures)), *layers), epochs=1)

    train(project(), tmp_path / "pretrained")
    user.editor.open(project(frozen=True).replace(start_from=str(tmp_path / "pretrained")), None)
    user.settle()
    training, controls = user.window.training, user.workspace.board.controls
    assert not controls.tuner.isVisible()
    user.train()
    head = training.run
    user.press("Fine-tune", controls)
    user.wait_until(lambda: not training.active)
    assert training.error is None and training.run != head
    assert training.report.start.startswith("2 layers started")
    front = user.editor.project.graph.nodes[1].settings
    assert "frozen" not in front and front["rate_share"] < 0.1
