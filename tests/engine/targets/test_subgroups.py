"""The software Vulkan devices on which the tests run kernels."""

import re

import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.reference import assert_close, floats, tool
from tests.traces import result_of

# IREE sums a long row across a subgroup, and its kernel demands the architecture's size of one.
SUMS = """
<ir_version: 10, opset_import: ["": 20]>
g (float[256] x) => (float[1] y) { y = ReduceSum(x) }"""


@pytest.fixture
def sums(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(SUMS)
    return open_model(path)


def test_the_wide_device_is_the_only_one_and_reports_subgroups_of_32(wide_subgroups):
    report = tool("iree-run-module", "--dump_devices=vulkan").stdout
    assert re.findall(r"minSubgroupSize=(\d+) maxSubgroupSize=(\d+)", report) == [("32", "32")]


def test_a_build_follows_the_device_from_one_size_of_subgroup_to_the_next(sums, request):
    x = floats(256)

    def subgroups_of_a_checked_build():
        """Their size, and whether a kernel sums across one."""
        trace = build(sums, Recipe("vulkan", microkernels=False))
        assert_close(run(trace, {"x": x})["y"], x.sum(keepdims=True))
        code = result_of(trace, "hal/executable-targets").after.read_text()
        size = re.search(r"subgroup_size_choices = \[(\d+)\]", code)[1]
        return int(size), "spirv.GroupNonUniform" in code

    assert subgroups_of_a_checked_build() == (8, True)
    request.getfixturevalue("subgroups_of_16")
    assert subgroups_of_a_checked_build() == (16, True)
    request.getfixturevalue("wide_subgroups")
    assert subgroups_of_a_checked_build() == (32, False)


def test_mesa_still_overstates_its_subgroups(sums, wide_subgroups):
    """When this fails, OVERSTATED_SUBGROUPS can go."""
    trace = build(sums, Recipe("vulkan", "pascal", stock=True))
    assert run(trace, {"x": np.ones(256, np.float32)})["y"].max() < 256
