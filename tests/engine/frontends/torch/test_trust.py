"""Files that would run code. Their code only touches a file in the test's own folder."""

import io
import json
import operator
import pickle
import re
import zipfile
from collections import OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pytest
import sympy
import torch
from safetensors.torch import save_file
from torch.utils import _pytree
from torch.utils._sympy.functions import FloorDiv, ToFloat, TruncToInt

from passbench.engine import InputError, Recipe, UntrustedError, build, check, open_model, run
from passbench.engine.frontends.torch.importer import import_file
from passbench.engine.frontends.torch.loader import load_program
from passbench.engine.frontends.torch.shapes import parse_shape_expression
from passbench.engine.model.model import Source
from passbench.resources import SAMPLES
from tests.models import small
from tests.reference import assert_close, floats, tool

GRAPH = "models/model.json"


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def imported(path):
    """In this process, and with no trust."""
    return import_file(Source(str(path), "pt2", digest="", trusted=False)).contents


def altered(path, changes, original=SAMPLES / "attention.pt2"):
    """A copy, with members replaced by bytes or by a function of their text."""
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w") as new:
        members = {name.partition("/")[2]: old.read(name) for name in old.namelist()}
        for name, change in changes.items():
            members[name] = change(members[name].decode()) if callable(change) else change
        for name, data in members.items():
            new.writestr(f"model/{name}", data)
    return path


def first(key, value):
    return lambda text: re.sub(
        rf'"{key}": "[^"]*"', lambda _: f'"{key}": {json.dumps(value)}', text, count=1
    )


def pickled(marker, value):
    class Disguised:
        def __reduce__(self):
            return operator.getitem, ((Touch(marker), value), 1)

    torch.save(Disguised(), buffer := io.BytesIO())
    return buffer.getvalue()


def pickled_constants(marker):
    return {"data/constants/model.pt": pickled(marker, {})}


def test_a_pickle_runs_only_with_trust(tmp_path):
    marker = tmp_path / "ran"
    path = altered(tmp_path / "m.pt2", pickled_constants(marker))
    assert "add --trust" in tool("passbench", "passes", path, status=2).stderr
    assert not marker.exists()
    open_model(path, trust=True)
    assert marker.exists()
    with pytest.raises(UntrustedError):
        open_model(path)


def touching(marker):
    return f"open({str(marker)!r}, 'w').close()"


def edited(change):
    """A change of the graph's text, from a function that changes its module in place."""

    def edit(text):
        document = json.loads(text)
        change(document["graph_module"])
        return json.dumps(document)

    return {GRAPH: edit}


def test_a_tensor_called_metadata_hides_no_shape_expression(tmp_path):
    def change(module):
        size = module["graph"]["tensor_values"]["metadata"]["sizes"][0]["as_expr"]
        size["expr_str"] = f"{touching(tmp_path / 'ran')} or {size['expr_str']}"

    graph = {GRAPH: lambda text: edited(change)[GRAPH](text.replace('"tokens"', '"metadata"'))}
    path = altered(tmp_path / "m.pt2", graph)
    with pytest.raises(UntrustedError, match="shape expression"):
        imported(path)
    assert not (tmp_path / "ran").exists()
    load_program(path, True)
    assert (tmp_path / "ran").exists()


class Labelled(torch.nn.Module):
    def forward(self, x, label):
        return x + len(label)


def in_a_string_argument(path, marker):
    label = f"' or {touching(marker)} or '1"
    return small.save(Labelled(), (torch.zeros(3), label), path)


def in_a_keyword(path, marker):
    def change(module):
        call = module["module_call_graph"][0]["signature"]
        # It ends the function that it is pasted into, and starts another.
        keyword = f"bias':0}}), 0)\n{touching(marker)}\ndef rest():\n    f(([], {{'bias"
        spec = _pytree.tree_structure(((0,), {keyword: 0}))
        call["in_spec"] = _pytree.treespec_dumps(spec)

    return altered(path, edited(change) | {"data/sample_inputs/model.pt": b""})


def in_a_tree_spec(path, marker):
    (marker.parent / "planted.py").write_text(touching(marker))

    def change(module):
        call = module["module_call_graph"][0]["signature"]
        spec = _pytree.treespec_dumps(_pytree.tree_structure(defaultdict(list, a=0, b=0)))
        call["out_spec"] = spec.replace('"builtins"', '"planted"').replace(
            "_module", r"\u005fmodule"
        )

    return altered(path, edited(change))


def in_a_name(path, marker):
    name = json.dumps(f"tokens={touching(marker)}")
    return altered(path, {GRAPH: lambda text: text.replace('"tokens"', name)})


def in_a_guard(path, marker):
    guards = {"guards_code": [touching(marker)]}
    return altered(path, {GRAPH: lambda text: json.dumps(json.loads(text) | guards)})


def in_the_example_inputs(path, marker):
    return altered(path, {"data/sample_inputs/model.pt": pickled(marker, ((), {}))})


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "plant",
    [
        in_a_string_argument,
        in_a_keyword,
        in_a_tree_spec,
        in_a_name,
        in_a_guard,
        in_the_example_inputs,
    ],
)
def test_text_that_pytorch_would_run_is_left_out(plant, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    path = plant(tmp_path / "m.pt2", marker := tmp_path / "ran")
    try:
        contents = imported(path)
    finally:
        assert not marker.exists()
    assert contents.entries[0].outputs


PAYLOAD = {"path_name": "opaque_obj_0", "is_param": False, "use_pickle": True, "tensor_meta": None}
OPAQUE = json.dumps({"config": {"c": PAYLOAD}})


@pytest.mark.parametrize(
    ("changes", "hazard"),
    [
        ({GRAPH: first("expr_str", "Max('print(1)', 2)")}, "shape expression"),
        ({GRAPH: first("expr_str", "s0.__class__")}, "shape expression"),
        ({GRAPH: first("expr_str", "Symbol('print(1)')")}, "shape expression"),
        ({GRAPH: first("target", "torch.os.getcwd")}, "no tensor operator"),
        ({GRAPH: first("target", "torch.ops.aten.from_file.default")}, "no tensor operator"),
        ({GRAPH: first("target", "torch.ops.higher_order.call_torchbind")}, "no tensor operator"),
        (
            {GRAPH: first("target", "torch.ops.debugprims.load_tensor.default")},
            "no tensor operator",
        ),
        (
            {
                "data/constants/model_constants_config.json": OPAQUE,
                "data/constants/opaque_obj_0": b"N.",
            },
            "a pickled object",
        ),
        ({"data/weights/model.pt": pickle.dumps(Path("x"), 2)}, "more than tensors"),
    ],
)
def test_what_cannot_be_left_out_needs_trust(changes, hazard, tmp_path):
    with pytest.raises(UntrustedError, match=hazard):
        load_program(altered(tmp_path / "m.pt2", changes), False)


def test_a_missing_operator_is_named_and_asks_for_no_trust(tmp_path):
    path = altered(tmp_path / "m.pt2", {GRAPH: first("target", "torch.ops.mine.blur.default")})
    with pytest.raises(InputError, match=r"mine\.blur\.default, which is no operator of PyTorch"):
        load_program(path, False)


def test_shape_expressions_are_what_sympy_makes_of_them():
    n, m = sympy.Symbol("s0", integer=True, positive=True), sympy.Symbol("u1", integer=True)
    for expression in (
        FloorDiv(n - 1, 2) * m**2 + sympy.Rational(1, 3),
        TruncToInt(1.5 * ToFloat(n)),
        sympy.And(sympy.Max(n, m) >= 2, sympy.Ne(m, 0)),
        sympy.Piecewise((1, sympy.Eq(n, m)), (0, True)),
    ):
        assert parse_shape_expression(sympy.srepr(expression)) == expression
    assert parse_shape_expression("-2*s0 + s1/2") == sympy.sympify("-2*s0 + s1/2")


class Ordinary(torch.nn.Module):
    """With what the loader has to rewrite: containers, text, devices and a quote in a name."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleDict({'5" wide': torch.nn.Linear(4, 4)})
        self.register_buffer("run-count", torch.zeros(4))
        self.offset = torch.arange(4.0)

    def forward(self, pair, label, *, Scale):
        x = self.layers['5" wide'](pair["Left"]) + self.offset + torch.ones(4, device="cpu")
        self.get_buffer("run-count").add_(1)
        return {"dots": torch.vmap(torch.dot)(x, pair["right"]) * Scale + len(label)}


def test_an_ordinary_export_from_a_gpu_opens_runs_and_checks(tmp_path):
    module, x, y, scale = Ordinary(), floats(3, 4), floats(3, 4, seed=2), floats(3, seed=3)
    example = ({"Left": torch.tensor(x), "right": torch.tensor(y)}, "it's")
    keywords = {"Scale": torch.tensor(scale)}
    saved = small.save(module, example, tmp_path / "cpu.pt2", kwargs=keywords)

    def on_gpu(text):
        assert '"type": "cpu", "index": null' in text
        return text.replace('"type": "cpu", "index": null', '"type": "cuda", "index": 0')

    configs = (f"data/{kind}/model_{kind}_config.json" for kind in ("weights", "constants"))
    path = altered(tmp_path / "gpu.pt2", dict.fromkeys((GRAPH, *configs), on_gpu), saved)
    trace = build(open_model(path), Recipe())
    names = [tensor.name for tensor in trace.model.contents.entries[0].inputs]
    assert names == ["pair_left", "pair_right", "scale", "run-count"]
    outputs = run(trace, {"pair_left": x, "pair_right": y, "scale": scale})
    assert_close(outputs["result0"], module(*example, **keywords)["dots"].detach().numpy())
    assert_close(outputs["run-count"], np.ones(4, np.float32))
    assert str(check(trace)).startswith("Matches PyTorch")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_buffer_that_is_renamed_for_pytorch_is_shown_by_its_own_name(tmp_path):
    module = torch.nn.Sequential(OrderedDict({"it's": torch.nn.BatchNorm1d(2)}))
    torch.export.save(torch.export.export(module, (torch.zeros(3, 2),)), tmp_path / "m.pt2")
    (entry,) = imported(tmp_path / "m.pt2").entries
    for tensors in (entry.inputs, entry.outputs):
        assert {tensor.name for tensor in tensors[1:]} == dict(module.named_buffers()).keys()


def test_the_window_asks_for_trust(user, tmp_path):
    user.drop(altered(tmp_path / "m.pt2", pickled_constants(tmp_path / "ran")))
    assert "can run code" in user.banner
    assert user.tab is None
    user.bench.banner.remedy.click()
    user.wait_for(lambda: user.tab)
    assert user.window.windowTitle().startswith("m.pt2")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_other_formats_are_named_with_a_way_to_export(tmp_path):
    layer = torch.nn.Linear(2, 2)
    torch.save(layer.state_dict(), tmp_path / "weights.pt2")
    torch.save(layer.state_dict(), tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    torch.jit.script(layer).save(str(tmp_path / "script.pt"))
    save_file(layer.state_dict(), tmp_path / "m.safetensors")
    with zipfile.ZipFile(tmp_path / "m.keras", "w") as archive:
        for name in ("metadata.json", "config.json", "model.weights.h5"):
            archive.writestr(name, "{}")
    (tmp_path / "m.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/saved_model.pb").write_bytes(b"\x08\x01\x12\x02\x0a\x00")
    (tmp_path / "cut.pt2").write_bytes((SAMPLES / "attention.pt2").read_bytes()[:9000])
    for name, words in {
        "weights.pt2": "state_dict.*torch.export.save",
        "old.pth": "state_dict.*torch.export.save",
        "script.pt": "TorchScript.*torch.export.save",
        "m.safetensors": "safetensors.*torch.export.save",
        "m.keras": "Keras.*model.export",
        "m.h5": "Keras.*model.export",
        "saved": "SavedModel.*from_saved_model",
        "saved/saved_model.pb": "SavedModel.*from_saved_model",
        "cut.pt2": "cut off",
    }.items():
        with pytest.raises(InputError, match=words):
            open_model(tmp_path / name)


# Saved by PyTorch 2.6: `(layer(x).relu() + shift) * scale`, for any number of rows.
OLD_ARCHIVE = Path(__file__).parents[3] / "samples" / "pytorch_2_6.pt2"
OLD_GRAPH = "serialized_exported_program.json"


def altered_old(path, member, change):
    with zipfile.ZipFile(OLD_ARCHIVE) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return path


def test_an_archive_of_pytorch_2_6_runs_and_its_example_inputs_stay_unread(tmp_path):
    marker = tmp_path / "ran"
    member = "serialized_example_inputs.pt"
    path = altered_old(tmp_path / "m.pt2", member, lambda _: pickled(marker, ()))
    x = floats(5, 3)
    outputs = run(build(open_model(path), Recipe()), {"x": x})
    layer = x @ (np.arange(6).reshape(2, 3) - 2).T + [0.5, -0.5]
    assert_close(outputs["result0"], np.float32((layer.clip(0) + np.array([1, -1])) * [2, 3]))
    assert not marker.exists()


@pytest.mark.parametrize("member", ["serialized_state_dict.pt", "serialized_constants.pt"])
def test_an_old_archives_pickles_need_trust(member, tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(UntrustedError, match="pickle"):
        imported(altered_old(tmp_path / "m.pt2", member, lambda _: pickled(marker, {})))
    assert not marker.exists()


def test_an_old_archives_shape_expressions_need_trust(tmp_path):
    marker = tmp_path / "ran"
    change = first("expr_str", touching(marker))
    with pytest.raises(UntrustedError, match="shape expression"):
        imported(altered_old(tmp_path / "m.pt2", OLD_GRAPH, lambda data: change(data.decode())))
    assert not marker.exists()


def test_an_archive_from_before_pytorch_2_6_is_called_that(tmp_path):
    def change(data):
        return data.replace(b'"major": 8', b'"major": 7')

    with pytest.raises(InputError, match=r"before 2\.6"):
        imported(altered_old(tmp_path / "m.pt2", OLD_GRAPH, change))
