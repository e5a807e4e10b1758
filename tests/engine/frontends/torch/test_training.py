import pytest
import torch
from torch import nn
from torch.export.experimental import _export_forward_backward

from passbench.engine import Recipe, build, check, open_model, run
from passbench.engine.frontends.torch.training import training_note
from tests.reference import assert_close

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


class Step(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, x, labels):
        scores = self.layers(x).flatten(1)
        return nn.functional.cross_entropy(scores, labels), scores.detach()


class CausalAttention(nn.Module):
    def forward(self, x):
        return nn.functional.scaled_dot_product_attention(x, x * 0.5, x + 1, is_causal=True)


def plain_layers():
    return nn.Linear(4, 3), nn.BatchNorm2d(2)


def pools_and_attention():
    pool = nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False)
    return *plain_layers(), CausalAttention(), pool, nn.AdaptiveAvgPool2d((2, 2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "layers", [plain_layers, pytest.param(pools_and_attention, marks=pytest.mark.claims)]
)
def test_a_training_step_gives_its_loss_its_gradients_and_its_statistics(layers, tmp_path):
    torch.manual_seed(0)
    model = Step(*layers())
    x, labels = torch.randn(3, 2, 4, 4), torch.tensor([0, 2, 1])
    program = _export_forward_backward(torch.export.export(model, (x, labels)))
    torch.export.save(program, tmp_path / "m.pt2")
    trace = build(open_model(tmp_path / "m.pt2"), Recipe())

    # The next step starts from other weights than those that were saved.
    weight = model.layers[0].weight.detach().mul_(2)
    inputs = {"x": x.numpy(), "labels": labels.numpy(), "layers.0.weight": weight.numpy()}
    loss, scores = model(x, labels)
    loss.backward()
    expected = {
        "result0": loss,
        "result1": scores,
        **{f"{name}.grad": each.grad for name, each in model.named_parameters()},
        **dict(model.named_buffers()),
    }
    outputs = run(trace, inputs)
    assert list(outputs) == list(expected)
    for name, value in expected.items():
        assert_close(outputs[name], value.detach().numpy())
    # PyTorch's joint graph gives its attention's backward kernel other values than autograd does.
    if layers is plain_layers:
        assert str(check(trace, inputs)).startswith("Matches PyTorch")
