"""The back ends, and which of them the options of a step describe."""

from collections.abc import Mapping

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.optimizer.cpu.backend import CpuBackend
from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.registry import KERNELS
from passbench.engine.optimizer.gpu.backend import GpuBackend
from passbench.engine.optimizer.gpu.gpu import Gpu
from passbench.engine.optimizer.gpu.kernels.registry import GPU_KERNELS
from passbench.engine.optimizer.gpu.kernels.threads import Limits
from passbench.engine.optimizer.schedule.candidates import Backend
from passbench.engine.targets.instruction_sets import INSTRUCTION_SETS, NONE, InstructionSet

ALL_KERNELS = (*KERNELS, *GPU_KERNELS)
# What Vulkan grants on any device. Each kernel has tile sizes that fit.
_LEAST = Limits(threads=128, shared_bytes=1 << 14)


def backend_for(options: Mapping[str, int]) -> Backend | None:
    if options["threads"]:
        return GpuBackend(_gpu_for(options))
    return CpuBackend(_cpu_for(options)) if options["lanes"] else None


def _cpu_for(options: Mapping[str, int]) -> Cpu:
    name = (NONE, *INSTRUCTION_SETS)[options["instructions"]]
    plain = InstructionSet(NONE, options["lanes"], registers=16, dot="", features=())
    return Cpu(
        instructions=INSTRUCTION_SETS.get(name, plain),
        lanes=options["lanes"],
        largest_winograd_tile=options["winograd"],
        pads=bool(options["padding"]),
    )


def _gpu_for(options: Mapping[str, int]) -> Gpu:
    if options["threads"] < _LEAST.threads or options["shared-bytes"] < _LEAST.shared_bytes:
        raise StepFailed(
            f"The kernels for GPUs need at least {_LEAST.threads} threads and "
            f"{_LEAST.shared_bytes} shared-bytes."
        )
    threads = 1 << (options["threads"].bit_length() - 1)
    return Gpu(
        limits=Limits(threads, options["shared-bytes"]),
        has_halves=bool(options["halves"]),
        matrix_types=tuple(each for each in ("f16", "f32") if options[f"{each}-matrices"]),
        needs_whole_tiles=bool(options["whole-tiles"]),
    )
