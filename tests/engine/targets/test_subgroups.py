"""The software Vulkan devices on which the tests run kernels."""

import re

from passbench.engine import Recipe, build, open_model, run
from tests.reference import assert_close, floats, tool

# IREE sums a long row across a subgroup, and its kernel demands the architecture's size of one.
SUMS = """
<ir_version: 10, opset_import: ["": 20]>
g (float[4,512] x) => (float[4] y) <int64[1] axes = {1}> {
  y = ReduceSum<keepdims = 0>(x, axes)
}"""


def test_the_wide_device_is_the_only_one_and_has_subgroups_of_32(wide_subgroups):
    report = tool("iree-run-module", "--dump_devices=vulkan").stdout
    assert re.findall(r"minSubgroupSize=(\d+) maxSubgroupSize=(\d+)", report) == [("32", "32")]


def test_a_build_follows_the_device_from_one_size_of_subgroup_to_the_other(request, tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(SUMS)
    model = open_model(path)
    x = floats(4, 512)

    def flag_of_a_checked_build():
        trace = build(model, Recipe("vulkan"))
        assert_close(run(trace, {"x": x})["y"], x.sum(1))
        return next(flag for flag in trace.pipeline.flags if "vulkan-target" in flag)

    assert flag_of_a_checked_build() == "--iree-vulkan-target=llvmpipe"
    request.getfixturevalue("wide_subgroups")
    assert flag_of_a_checked_build() == "--iree-vulkan-target=pascal"
