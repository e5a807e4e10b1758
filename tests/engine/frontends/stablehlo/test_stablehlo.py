import importlib.metadata
import sys

import jax
import numpy as np
import pytest

from passbench.engine import Edit, InputError, ModelError, Recipe, build, open_model, plan, run
from passbench.engine.extras import REQUIREMENTS
from passbench.engine.trace.results import State
from passbench.resources import SAMPLES
from tests.reference import CPU, FILES, assert_close, floats, iree_compile

LAYER = SAMPLES / "stablehlo_layer.mlir"
GENERIC_MHLO = """func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "mhlo.add"(%a, %a) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}"""


def outputs_of(source, *arrays, recipe=None):
    trace = build(open_model(source), recipe or Recipe())
    return list(run(trace, {f"arr_{n}": array for n, array in enumerate(arrays)}).values())


@pytest.fixture
def without(tmp_path, monkeypatch, empty_cache):
    """Makes a library unimportable, here and in workers, as if it were not installed."""

    def hide(module):
        empty_cache()
        (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules[{module!r}] = None")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setitem(sys.modules, module, None)

    return hide


def test_every_step_is_editable():
    model = open_model(LAYER)
    steps = plan(model, Recipe()).pipeline.phases[1].steps
    assert {step.runner for step in steps} == {"iree", "jaxlib", "torch-mlir", "passbench"}
    assert not any(step.locked for step in steps)
    edits = tuple(Edit(step.id, enabled=False) for step in steps if step.runner != "iree")
    x, w = floats(64, 128), floats(128, 32) / 9
    hidden, sums = outputs_of(LAYER, x, w, recipe=Recipe(edits=edits))
    assert_close(hidden, np.tanh(x @ w))
    assert_close(sums, np.tanh(x @ w).sum(1))


def test_the_jax_sample():
    with np.load(FILES / "jax_cnn.npz") as data:
        assert_close(outputs_of(FILES / "jax_cnn.mlir", data["x"])[0], data["y"])


def test_a_tuple_signature_is_flattened():
    a, b = floats(4), floats(4, seed=2)
    assert_close(outputs_of(FILES / "tuple_signature.mlir", a, b), [a + b, a * b])


def test_an_unsigned_argument_can_be_pinned(tmp_path):
    (tmp_path / "u.mlir").write_text(
        GENERIC_MHLO.replace("mhlo.add", "stablehlo.maximum").replace("4xf32", "?xui8")
    )
    x = np.uint8([0, 200, 255])
    (output,) = outputs_of(tmp_path / "u.mlir", x, recipe=Recipe(dims=(("arg0.0", 3),)))
    np.testing.assert_array_equal(output, x, strict=True)


def test_legacy_mhlo_in_both_forms(tmp_path):
    (tmp_path / "generic.mlir").write_text(GENERIC_MHLO)
    for source in (FILES / "legacy_mhlo.mlir", tmp_path / "generic.mlir"):
        assert_close(outputs_of(source, floats(4))[0], 2 * floats(4))
        with pytest.raises(ModelError, match=r"Stock IREE cannot read .* the mhlo dialect"):
            build(open_model(source), Recipe(stock=True))


def test_jax_exports_and_portable_artifacts(tmp_path):
    function = jax.jit(lambda x, w: (jax.nn.gelu(x @ w), x.sum() > 0))
    x, w = floats(5, 3), floats(3, 4)
    for name, shape in (("static", x.shape), ("dynamic", jax.export.symbolic_shape("b, 3"))):
        exported = jax.export.export(function)(jax.ShapeDtypeStruct(shape, x.dtype), w)
        (tmp_path / name).write_bytes(exported.serialize())
        (tmp_path / f"{name}.mlirbc").write_bytes(exported.mlir_module_serialized)
    pinned = Recipe(dims=(("arg0.0", 5),))
    for name, recipe in (("static", None), ("dynamic", None), ("dynamic.mlirbc", pinned)):
        hidden, positive = outputs_of(tmp_path / name, x, w, recipe=recipe)
        assert_close(hidden, np.asarray(function(x, w)[0]))
        assert positive == function(x, w)[1]
    artifact = tmp_path / "static.mlirbc"
    stock = build(open_model(artifact), Recipe(stock=True)).compiled_module().read_bytes()
    assert stock == iree_compile(artifact, CPU, tmp_path)


def test_without_jaxlib_the_steps_are_locked_with_the_reason_and_their_ir(without, tmp_path):
    def conversion(trace):
        return [(r.step, r.state, r.ops) for r in trace.results if r.step.startswith("input/")]

    stepped = build(open_model(LAYER), Recipe(stock=True))
    without("jaxlib")
    locked = build(open_model(LAYER), Recipe(stock=True))
    assert all("pip install 'jaxlib" in step.locked for step in locked.pipeline.phases[1].steps)
    assert conversion(locked) == conversion(stepped)
    assert State.CHANGED in [state for _, state, _ in conversion(locked)]
    assert locked.compiled_module().read_bytes() == iree_compile(LAYER, CPU, tmp_path)


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("torch", SAMPLES / "attention.pt2"),
        ("jaxlib", FILES / "legacy_mhlo.mlir"),
        ("tosa_converter_for_tflite", FILES / "cnn_f32.tflite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_missing_extra_gives_the_install_command(module, source, without):
    declared = " ".join(importlib.metadata.requires("passbench"))
    assert f"{REQUIREMENTS[module]};" in declared
    without(module)
    with pytest.raises(
        InputError, match=f"{sys.executable} -m pip install '?{REQUIREMENTS[module]}"
    ):
        open_model(source)
