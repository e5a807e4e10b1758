from passbench.engine import Recipe, build, open_model
from tests.models.shader_faults import PRODUCT_OF_BYTES, written
from tests.traces import result_of


def code_of(trace):
    return result_of(trace, "hal/executable-targets").after.read_text()


def test_a_product_of_bytes_compiles_for_metal(tmp_path):
    recipe = Recipe("metal", microkernels=False)
    trace = build(open_model(written(PRODUCT_OF_BYTES, tmp_path)), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    assert "spirv.SDot" not in code_of(trace)
