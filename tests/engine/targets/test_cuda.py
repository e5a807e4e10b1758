"""IREE's CUDA driver, on a stand-in for NVIDIA's library that computes nothing."""

import json
import math

import numpy as np
import pytest

from passbench.engine import ModelError, Recipe, build, check, open_model, run
from passbench.engine.errors import WrongMachine
from passbench.engine.pipeline.recipe import Edit
from tests.models.onnx_text import model_of
from tests.reference import MLP, ONE_OF_EACH_FORMAT, floats, tool

CUDA = Recipe("cuda", "sm_86")
# More than a grid's second and third axes can have.
LARGE = 70_000
RELU = "(float[n,4] x) => (float[n,4] y)", "y = Relu(x)"


def built(folder, signature, body, recipe=CUDA):
    return build(open_model(model_of(folder, signature, body)), recipe)


def accepted_launches(driver):
    launches = driver.take_launches()
    assert launches and not any(launch.refused for launch in launches)
    return launches


def test_each_gpu_is_listed_and_gets_code_that_its_driver_reads(stand_in_cuda):
    driver = stand_in_cuda(capabilities=(75, 90), driver_version=12020)
    devices = json.loads(tool("passbench", "devices", "--json").stdout)["devices"]
    gpus = [(each["title"], each["arch"]) for each in devices if each["target"] == "cuda"]
    assert gpus == [("CUDA (Stand-in 0)", "sm_75"), ("CUDA (Stand-in 1)", "sm_80")]
    for number in (0, 1):
        done = tool("passbench", "run", MLP, "--device", f"cuda://{number}")
        assert "probabilities: float32[1, 3]" in done.stdout
        assert {launch.gpu for launch in accepted_launches(driver)} == {number}


@pytest.mark.parametrize(
    ("machine", "arch", "reason"),
    [
        ({"capabilities": (75,)}, "sm_86", "for a newer GPU"),
        pytest.param(
            {"capabilities": (89,), "driver_version": 12020},
            "sm_89",
            "driver is too old",
            marks=pytest.mark.claims,
        ),
    ],
)
def test_code_for_a_newer_machine_is_not_checked(machine, arch, reason, stand_in_cuda):
    stand_in_cuda(**machine)
    trace = build(open_model(MLP), Recipe("cuda", arch))
    with pytest.raises(WrongMachine, match=reason):
        run(trace)
    verdict = check(trace)
    assert not verdict.matches and str(verdict).startswith("Not checked")


def test_bench_times_the_calls_and_each_kernel(stand_in_cuda):
    driver = stand_in_cuda()
    done = tool("passbench", "bench", MLP, "--device", "cuda", "--seconds", "0.2", "--json")
    kernels = json.loads(done.stdout)["kernels"]
    assert all(kernel["dispatches"] == 1 and not kernel["partial"] for kernel in kernels)
    launched = {launch.kernel for launch in accepted_launches(driver)}
    assert launched == {kernel["name"].replace("$", "_") for kernel in kernels}


def test_check_never_calls_such_a_run_right(stand_in_cuda, tmp_path):
    stand_in_cuda()
    done = tool("passbench", "check", MLP, "--device", "cuda", "--no-blame", status=1)
    assert "Differs from ONNX Runtime" in done.stdout
    # The stand-in leaves zeros, which is also what this model gives for any generated input.
    body = "k = Constant<value_float=1000.0>() z = Sub(x, k) y = Relu(z)"
    verdict = check(built(tmp_path, "(float[8] x) => (float[8] y)", body))
    assert not verdict.matches and str(verdict).startswith("Inconclusive")


def test_data_goes_to_the_device_and_back(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    signature = "(float[1,5] x, float[1,5] w) => (float[2,5] y)"
    trace = built(tmp_path, signature, "y = Concat<axis=0>(x, w)")
    inputs = {"x": floats(1, 5), "w": floats(1, 5, seed=2)}
    np.testing.assert_array_equal(run(trace, inputs)["y"], np.concatenate(list(inputs.values())))
    assert not driver.take_launches()


def test_an_empty_result_launches_nothing(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    trace = built(tmp_path, *RELU)
    assert run(trace, {"x": floats(0, 4)})["y"].shape == (0, 4)
    assert not driver.take_launches()
    run(trace, {"x": floats(1, 4)})
    assert len(accepted_launches(driver)) == 1


def test_iree_still_needs_empty_launches_skipped(stand_in_cuda, tmp_path):
    """When this fails, `skip-empty-launches` can go."""
    driver = stand_in_cuda()
    edits = (Edit("vm/skip-empty-launches", enabled=False),)
    trace = built(tmp_path, *RELU, Recipe("cuda", "sm_86", edits=edits))
    with pytest.raises(ModelError, match="CUDA_ERROR_INVALID_VALUE"):
        run(trace, {"x": floats(0, 4)})
    (launch,) = driver.take_launches()
    assert launch.refused and math.prod(launch.grid) == 0


@pytest.mark.claims
def test_a_sum_over_nothing_is_still_launched(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    trace = built(tmp_path, "(float[n,4] x) => (float[1,1] y)", "y = ReduceSum(x)")
    run(trace, {"x": floats(0, 4)})
    accepted_launches(driver)


@pytest.mark.claims
def test_a_result_whose_size_is_in_the_data_can_be_empty(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    trace = built(tmp_path, "(float[8] x) => (int64[1,k] y)", "y = NonZero(x)")
    assert run(trace, {"x": np.zeros(8, np.float32)})["y"].shape == (1, 0)
    accepted_launches(driver)


def test_a_gpu_that_is_out_of_memory_says_so(stand_in_cuda, tmp_path):
    stand_in_cuda(memory=2**20)
    with pytest.raises(ModelError, match="OUT_OF_MEMORY"):
        run(built(tmp_path, *RELU), {"x": floats(2**17, 4)})


@pytest.mark.parametrize(
    "body",
    [
        "y = MatMul(x, x)",
        pytest.param("y = Softmax(x)", marks=pytest.mark.claims),
        pytest.param("k = Constant<value_int=2>() y = CumSum(x, k)", marks=pytest.mark.claims),
    ],
)
def test_launches_stay_in_the_limits_with_any_axis_large(body, stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    trace = built(tmp_path, "(float[a,b,n,n] x) => (float[?,?,?,?] y)", body)
    for shape in ((LARGE, 2, 2, 2), (2, LARGE, 2, 2), (1, 1, 1500, 1500)):
        run(trace, {"x": floats(*shape)})
        accepted_launches(driver)


@pytest.mark.claims
def test_a_convolution_stays_in_the_limits_with_any_axis_large(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    signature = "(float[n,3,h,w] x, float[4,3,3,3] k) => (float[n,4,h,w] y)"
    trace = built(tmp_path, signature, "y = Conv<pads=[1,1,1,1]>(x, k)")
    for shape in ((LARGE, 3, 3, 3), (1, 3, LARGE, 3), (1, 3, 3, LARGE)):
        run(trace, {"x": floats(*shape), "k": floats(4, 3, 3, 3)})
        assert max(math.prod(launch.grid) for launch in accepted_launches(driver)) >= LARGE


@pytest.mark.claims
def test_a_product_on_tensor_cores_asks_for_its_shared_memory(stand_in_cuda, tmp_path):
    driver = stand_in_cuda()
    signature = "(float16[2048,2048] x) => (float16[2048,2048] y)"
    run(built(tmp_path, signature, "y = MatMul(x, x)"))
    assert any(launch.shared_bytes for launch in accepted_launches(driver))


@pytest.mark.claims
@pytest.mark.parametrize("path", ONE_OF_EACH_FORMAT, ids=lambda path: path.name)
def test_every_format_runs_in_the_limits_and_is_not_called_right(path, stand_in_cuda):
    driver = stand_in_cuda()
    verdict = check(build(open_model(path), CUDA))
    assert not verdict.matches and str(verdict).startswith("Differs")
    accepted_launches(driver)
