import pytest
import torch
from torch import nn

from passbench.engine import open_model
from passbench.engine.frontends.torch.training import training_note

X = (torch.zeros(2, 4, 4),)


class Attention(nn.Module):
    def forward(self, x):
        chance = 0.1 if self.training else 0.0
        return nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=chance)


class WithoutGradients(nn.Dropout):
    def forward(self, x):
        with torch.no_grad():
            return super().forward(x)


@pytest.mark.parametrize(
    ("module", "op"),
    [
        (nn.Dropout(0.5), "aten.dropout has train=True"),
        (nn.Dropout1d(0.5), "aten.feature_dropout"),
        (WithoutGradients(), "aten.dropout"),
        (nn.BatchNorm1d(4), "aten.batch_norm has training=True"),
        (nn.InstanceNorm1d(4, track_running_stats=True), "aten.instance_norm"),
        (nn.RReLU(), "aten.rrelu"),
        (Attention(), "dropout_p=0.1"),
        (nn.Dropout(0.0), None),
        (nn.BatchNorm1d(4, track_running_stats=False), None),
        (nn.InstanceNorm1d(4), None),
    ],
)
def test_only_an_op_that_differs_in_training_is_named(module, op):
    note = training_note(torch.export.export(module.train(), X))
    assert note is None if op is None else op in note
    assert training_note(torch.export.export(module.eval(), X)) is None


def test_the_model_carries_the_note(tmp_path):
    torch.export.save(torch.export.export(nn.BatchNorm1d(4), X), tmp_path / "m.pt2")
    note = open_model(tmp_path / "m.pt2").contents.notes[0]
    assert note.startswith("The model was exported in training mode")
    assert "model.eval()" in note
