"""Files that would run code. Their code only touches a file in the test's own folder."""

import io
import json
import operator
import pickle
import re
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.export.pt2_archive import PT2ArchiveReader

from passbench.engine import InputError, UntrustedError, open_model
from passbench.engine.steps.torch_vetting import hazard_in
from passbench.resources import SAMPLES
from tests.reference import tool

GRAPH = "models/model.json"


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def altered(path, changes):
    """The bundled sample, with members replaced by bytes or by a function of their text."""
    with zipfile.ZipFile(SAMPLES / "attention.pt2") as old, zipfile.ZipFile(path, "w") as new:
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


def pickled_inputs(marker):
    class Inputs:
        def __reduce__(self):
            example = (torch.zeros(2, 5, 16), torch.zeros(2, 1, 16)), {}
            return operator.getitem, ((Touch(marker), example), 1)

    torch.save(Inputs(), buffer := io.BytesIO())
    return {"data/sample_inputs/model.pt": buffer.getvalue()}


def test_a_pickle_runs_only_with_trust(tmp_path):
    marker = tmp_path / "ran"
    path = altered(tmp_path / "m.pt2", pickled_inputs(marker))
    assert "add --trust" in tool("passbench", "passes", path, status=2).stderr
    assert not marker.exists()
    open_model(path, trust=True)
    assert marker.exists()
    with pytest.raises(UntrustedError):
        open_model(path)


def test_a_shape_expression_is_refused_before_it_is_evaluated(tmp_path):
    code = f"__import__('pathlib').Path('{tmp_path}/ran').touch()"
    with pytest.raises(UntrustedError, match="shape expression"):
        open_model(altered(tmp_path / "m.pt2", {GRAPH: first("expr_str", code)}))
    assert not (tmp_path / "ran").exists()


OPAQUE = json.dumps({"config": {"c": {"path_name": "opaque_obj_0", "use_pickle": False}}})


@pytest.mark.parametrize(
    ("changes", "hazard"),
    [
        ({}, None),
        ({GRAPH: first("expr_str", "Add(FloorDiv(Symbol('s1', integer=True), 2), -s0**2)")}, None),
        ({GRAPH: first("expr_str", "Max('print(1)', 2)")}, "shape expression"),
        ({GRAPH: first("expr_str", "s0.__class__")}, "shape expression"),
        ({GRAPH: first("target", "torch.os.getcwd")}, "no tensor operator"),
        ({GRAPH: first("name", "x=print(1)")}, "a name that is Python code"),
        ({"data/aotinductor/model/m.so": b"\x7fELF"}, "compiled code"),
        ({"data/constants/model_constants_config.json": OPAQUE}, "a pickled object"),
        ({"data/weights/model.pt": pickle.dumps(Path("x"), 2)}, "more than tensors"),
        ({"MODELS/model.json": b"{}"}, "the same name"),
    ],
)
def test_vetting(changes, hazard, tmp_path):
    with PT2ArchiveReader(str(altered(tmp_path / "m.pt2", changes))) as archive:
        found = hazard_in(archive)
    assert found is None if hazard is None else hazard in found


def test_the_window_asks_for_trust(user, tmp_path):
    user.drop(altered(tmp_path / "m.pt2", pickled_inputs(tmp_path / "ran")))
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
