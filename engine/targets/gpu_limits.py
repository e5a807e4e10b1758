"""What a GPU offers the microkernels, by the compiler's description of it."""

import re
from dataclasses import dataclass

from passbench.engine.targets.narrow_storage import missing_widths

# NVIDIA's drivers give a workgroup more only on request, and Vulkan never does.
_MOST_SHARED_BYTES = 48 << 10
# The names of matrix instructions end in the type of their factors.
_MATRIX_TYPE = re.compile(r"<\w*(?:MMA|MFMA)\w*_\d+x\d+x\d+_(F16|F32)>")
# IREE lists matrix instructions for these that they lack, and crashes when it takes one.
_WITHOUT_MATRICES = re.compile(r'arch = "sm_7\d", features = "\+ptx')


@dataclass(frozen=True)
class GpuLimits:
    """Those of a workgroup. IREE gives static products of the `matrix_types` to matrix units.

    If it `needs_whole_tiles` for that, it gives them no convolution either.
    """

    threads: int
    shared_bytes: int
    has_halves: bool
    matrix_types: tuple[str, ...]
    needs_whole_tiles: bool


def gpu_limits_in(description: str) -> GpuLimits | None:
    """None unless it describes one GPU, and no other device."""
    if description.count("#hal.executable.target<") != 1 or "#iree_gpu.target<" not in description:
        return None

    def field(name: str) -> str:
        return str(re.findall(rf"\b{name} = +\[?([\w|]+)", description)[0])

    computes_halves = {"fp16", "int16"} <= {*field("compute").split("|")}
    matrices = [] if _WITHOUT_MATRICES.search(description) else _MATRIX_TYPE.findall(description)
    return GpuLimits(
        threads=min(
            int(field("max_thread_count_per_workgroup")), int(field("max_workgroup_sizes"))
        ),
        shared_bytes=min(int(field("max_workgroup_memory_bytes")), _MOST_SHARED_BYTES),
        has_halves=computes_halves and 16 not in missing_widths(description),
        matrix_types=tuple(sorted({name.lower() for name in matrices})),
        needs_whole_tiles='features = "spirv:' in description,
    )
