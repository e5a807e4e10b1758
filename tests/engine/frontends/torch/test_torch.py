from collections import OrderedDict

import numpy as np
import pytest
import torch
from torch.utils import _pytree

from passbench.engine import Recipe, build, open_model, plan, run
from passbench.resources import SAMPLES
from tests.models import resnet, small
from tests.reference import CPU, assert_close, floats, iree_compile, onnx_runtime

ATTENTION, HYBRID = SAMPLES / "attention.pt2", SAMPLES / "hybrid.onnxtxt"


def assert_matches_pytorch(trace, module, *arrays):
    outputs = run(trace, {f"arr_{n}": array for n, array in enumerate(arrays)})
    with torch.no_grad():
        expected = _pytree.tree_leaves(module(*map(torch.from_numpy, arrays)))
    for output, tensor in zip(outputs.values(), expected, strict=True):
        assert_close(output, tensor.numpy(), 2e-4)


def lowerings(trace):
    return {(r.op, r.destination): r for result in trace.results for r in result.lowerings}


@pytest.mark.claims
@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(),
        Recipe(strict_symbolic_shapes=False),
        Recipe(route="hybrid"),
        Recipe(route="tosa", dims=(("tokens.0", 3),)),
    ],
    ids=["torch", "not strict", "hybrid", "tosa, pinned"],
)
def test_attention_with_a_dynamic_batch_and_several_inputs_and_outputs(recipe):
    model = open_model(ATTENTION)
    assert model.dimensions == ("tokens.0",)
    trace = build(model, recipe)
    strict = any("set-strict-symbolic-shapes" in step.id for step in trace.pipeline.walk())
    assert strict == (recipe == Recipe())
    module = torch.export.load(ATTENTION).module()
    assert_matches_pytorch(trace, module, floats(3, 5, 16), floats(3, 1, 16, seed=2))


def test_stock_equals_iree_compile_on_the_imported_mlir(tmp_path):
    mlir = tmp_path / "attention.mlir"
    build(open_model(ATTENTION), Recipe(stock=True), until="import/read-model", save_ir=mlir)
    trace = build(open_model(mlir), Recipe(stock=True))
    assert trace.compiled_module().read_bytes() == iree_compile(mlir, CPU, tmp_path)


def test_a_mutated_buffer_is_state_so_a_second_call_is_right(tmp_path):
    path = small.save(small.Accumulator(), (torch.zeros(3), 2), tmp_path / "Mon modèle.PT2")
    trace, module, state = build(open_model(path), Recipe()), small.Accumulator(), {}
    assert "total" in trace.model.contents.notes[0]
    for x in (floats(3), floats(3, seed=2)):
        outputs = run(trace, {"x": x, **state})
        assert_close(outputs["result0"], module(torch.from_numpy(x), 2).numpy())
        state = {"total": outputs["total"]}


def test_results_in_a_class_of_another_library_and_bfloat16_weights(tmp_path):
    class Output(OrderedDict):
        pass

    class Model(torch.nn.Linear):
        def forward(self, x):
            return Output(logits=x * self.weight.float())

    _pytree.register_pytree_node(
        Output,
        lambda output: (list(output.values()), list(output)),
        lambda values, keys: Output(zip(keys, values, strict=True)),
        serialized_type_name="elsewhere.Output",
    )
    model = Model(32, 32, dtype=torch.bfloat16)
    path = small.save(model, (torch.zeros(32, 32),), tmp_path / "m.pt2")
    assert_matches_pytorch(build(open_model(path), Recipe()), model, floats(32, 32))


def test_pure_tosa_names_what_it_refuses_and_the_hybrid_decides_op_by_op(tmp_path):
    module = small.BeyondTosa()
    model = open_model(small.save(module, (torch.zeros(1, 3, 10, 10),), tmp_path / "m.pt2"))
    failure = build(model, Recipe(route="tosa")).failure
    assert "torch.aten.atan2, torch.aten.max_pool2d, torch.aten.sinh" in failure.error
    lines = failure.before.read_text().splitlines()
    assert all(d.message.split("'")[1] in lines[d.line - 1] for d in failure.diagnostics[1:])

    trace = build(model, Recipe(route="hybrid"))
    table = lowerings(trace)
    assert table["torch.aten.max_pool2d", "TOSA"].count == 1
    assert "[3, 3]" in table["torch.aten.max_pool2d", "Linalg"].reason
    assert "no TOSA pattern" in table["torch.aten.atan2", "Linalg"].reason
    end = [result for result in trace.results if result.step.startswith("route/")][-1]
    assert not {"torch", "torch_c"} & end.ops.keys()
    assert end.after.read_text().count("tosa.max_pool2d") == 1
    assert end.after.read_text().count("linalg.pooling_nchw_max") == 1
    assert_matches_pytorch(trace, module, floats(1, 3, 10, 10))


@pytest.mark.parametrize(
    ("source", "route", "shape"),
    [(HYBRID, "hybrid", (1, 2, 16, 16)), (SAMPLES / "cnn.onnx", "tosa", (1, 3, 32, 32))],
    ids=["hybrid", "tosa"],
)
def test_onnx_through_tosa(source, route, shape):
    trace, inputs = build(open_model(source), Recipe(route=route)), {"image": floats(*shape)}
    assert ("torch.aten.max_pool2d", "TOSA") in lowerings(trace)
    for output, expected in zip(
        run(trace, inputs).values(), onnx_runtime(source, inputs), strict=True
    ):
        assert_close(output, expected)


def test_the_pipeline_follows_the_file():
    names = ("attention.pt2", "tosa_classifier.mlir", "stablehlo_layer.mlir", "cnn.onnx")
    titles = [plan(open_model(SAMPLES / n), Recipe()).pipeline.phases[1].title for n in names]
    assert titles == ["Torch to IREE", "TOSA input", "StableHLO input", "ONNX to IREE"]


@pytest.fixture(scope="module")
def resnet_pt2(tmp_path_factory):
    path = tmp_path_factory.mktemp("pt2") / "resnet18.pt2"
    return small.save(resnet.pretrained(), resnet.example(), path)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["torch", "tosa", "hybrid"])
def test_resnet18(route, resnet_pt2):
    trace = build(open_model(resnet_pt2), Recipe(route=route))
    assert_matches_pytorch(trace, resnet.pretrained(), floats(1, 3, 224, 224))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_distilgpt2(tmp_path):
    from transformers import AutoModelForCausalLM

    module = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    tokens = np.random.default_rng(0).integers(0, 50_000, (1, 24))
    length = {1: torch.export.Dim("length", max=1024)}
    example = (torch.zeros(1, 8, dtype=torch.long),)
    path = small.save(module, example, tmp_path / "gpt.pt2", dynamic_shapes=(length,))
    assert_matches_pytorch(build(open_model(path), Recipe()), module, tokens)
