import re

from passbench.engine import Recipe, build, open_model
from tests.models.shader_faults import CHOICE_OF_VECTORS, PRODUCT_OF_BYTES, written
from tests.traces import result_of


def code_of(trace):
    return result_of(trace, "hal/executable-targets").after.read_text()


def test_a_product_of_bytes_compiles_for_metal(tmp_path):
    recipe = Recipe("metal", microkernels=False)
    trace = build(open_model(written(PRODUCT_OF_BYTES, tmp_path)), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    assert "spirv.SDot" not in code_of(trace)


def test_one_condition_chooses_between_vectors_for_metal(tmp_path):
    recipe = Recipe("metal", microkernels=False)
    trace = build(open_model(written(CHOICE_OF_VECTORS, tmp_path)), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    assert re.search(r"spirv.Select .* : i1, vector<4xf32>", code_of(trace))
