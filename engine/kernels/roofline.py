"""Places kernels under a device's roof: its peak rate of arithmetic, and its memory's bandwidth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from passbench.engine.errors import ModelError
from passbench.engine.frontends.opening import as_model
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.alone import time_kernels
from passbench.engine.kernels.facts import KernelFacts
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.kernel_traces import configured_kernels
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.cache import Cache

# Independent chains of multiply-adds hide their latency, and still fit sixteen registers.
_CHAINS, _LINKS = 12, 64
_COMPUTED_ON_A_CPU, _COMPUTED_ON_A_GPU = 2**18, 2**22
# Three arrays of 128 MB each, which is more than most caches hold.
_STREAMED = 2**25
_SECONDS_EACH = 0.5


@dataclass(frozen=True)
class Roof:
    """In GFLOP/s of 32-bit floats and in GB/s, as code from IREE reaches them."""

    peak: float
    bandwidth: float

    @property
    def ridge(self) -> float:
        """With fewer FLOP for each byte than this, memory is the limit."""
        return self.peak / self.bandwidth

    def at(self, intensity: float) -> float:
        return min(self.peak, self.bandwidth * intensity)

    def __str__(self) -> str:
        return f"Measured peak {rounded(self.peak)} GFLOP/s, memory {rounded(self.bandwidth)} GB/s"


@dataclass(frozen=True)
class RooflinePoint:
    """`intensity` is in FLOP for each byte that the kernel reads or writes, counted once."""

    kernel: str
    intensity: float
    gflops: float
    share: float


def points_of(
    kernels: Mapping[str, KernelFacts], times: Sequence[KernelTime]
) -> list[RooflinePoint]:
    """One that only moves data has none, nor has one with a dynamic size."""
    points = []
    for time in times:
        kernel = kernels.get(time.name)
        if kernel and kernel.intensity and time.gflops:
            points.append(RooflinePoint(time.name, kernel.intensity, time.gflops, time.share))
    return points


def measure_roof(recipe: Recipe, task: ModuleCall, control: Control) -> Roof:
    """On the device and the threads of `task`, which is a call of a model built by `recipe`."""
    count = _COMPUTED_ON_A_CPU if target_of(recipe).is_cpu else _COMPUTED_ON_A_GPU
    model = as_model(Cache.default().put_text(_probes(count)))
    plain = Recipe(
        target=recipe.target, arch=recipe.arch, microkernels=False, compiler=recipe.compiler
    )
    trace = configured_kernels(model, plain, control.quietly())
    computing, streaming = (kernel.name for kernel in kernels_of(trace))
    task = replace(task, function="main", arguments=())
    seconds = {}
    for name, timed in time_kernels(
        trace, (computing, streaming), task, control, _SECONDS_EACH
    ).items():
        if isinstance(timed, str):
            raise ModelError(f"The device's peak cannot be measured. {timed}")
        seconds[name] = timed.time.best
    flop, moved = 2 * _CHAINS * _LINKS * count, 3 * 4 * _STREAMED
    return Roof(flop / seconds[computing] / 1e9, moved / seconds[streaming] / 1e9)


def _probes(count: int) -> str:
    """A kernel that only computes, and one that only streams through memory."""
    small, large = f"tensor<{count}xf32>", f"tensor<{_STREAMED}xf32>"
    chains = range(_CHAINS)
    body = [f"%k{c} = arith.constant {c + 1}.0 : f32" for c in chains]
    body += [f"%c{c}_0 = arith.addf %x, %k{c} : f32" for c in chains]
    for link in range(_LINKS):
        body += [f"%c{c}_{link + 1} = math.fma %c{c}_{link}, %x, %x : f32" for c in chains]
    total = "%x"
    for c in chains:
        body.append(f"%sum{c} = arith.addf {total}, %c{c}_{_LINKS} : f32")
        total = f"%sum{c}"
    lines = "\n".join(body)
    return f"""
#same = affine_map<(i) -> (i)>
func.func @main(%in: {small}, %a: {large}, %b: {large}) -> ({small}, {large}) {{
  %empty = tensor.empty() : {small}
  %computed = linalg.generic {{indexing_maps = [#same, #same], iterator_types = ["parallel"]}}
      ins(%in : {small}) outs(%empty : {small}) {{
  ^bb0(%x: f32, %out: f32):
{lines}
    linalg.yield {total} : f32
  }} -> {small}
  %streamed = arith.addf %a, %b : {large}
  return %computed, %streamed : {small}, {large}
}}
"""
