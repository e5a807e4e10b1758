import torch

from passbench.engine import Control, Edit, Recipe, build, open_model
from passbench.engine.trace.building import attempt
from tests.models import small
from tests.models.fault_models import Detector


def test_a_late_edit_of_a_pt2_keeps_its_weights(tmp_path):
    """Its build passes Stream's packing of constants, after which a checkpoint would lose them."""
    path = small.save(Detector(False), (torch.zeros(1, 3, 16, 16),), tmp_path / "m.pt2")
    first = build(open_model(path), Recipe())
    packed = first.results[-6].after.read_text()
    assert "#util.composite" in packed and "dense_resource<torch_tensor" in packed
    late = Recipe(edits=(Edit("stream/symbol-dce", enabled=False),))
    attempt(first.model, late, Control()).raise_if_failed()
