"""Other tile sizes for the slowest kernels. One build tries a step for each of them at once."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.listing import Kernel
from passbench.engine.pipeline.kernel_edits import format_tiles, kernel_edit, with_kernel_edit
from passbench.engine.pipeline.recipe import Recipe, Tiles
from passbench.engine.tuning.changes import Change

_MOST_KERNELS = 12
_LEAST_SHARE = 0.015
# Those of our kernels on CPUs, and of IREE's on CPUs and GPUs, each the most promising first.
_KEYS = "block unroll rows distribution vector_common_parallel vector_reduction workgroup reduction"
_TUNED_KEYS = (*_KEYS.split(), "level2", "level0")
_OF_GPU_MICROKERNELS = ("threads", "thread", "rows")


class TileSearch:
    """Walks from each kernel's best sizes so far to their neighbours, and remembers them."""

    def __init__(self) -> None:
        self._tried: set[tuple[str, Tiles]] = set()

    def next_steps(
        self, kernels: Sequence[Kernel], times: Sequence[KernelTime], recipe: Recipe
    ) -> dict[str, Tiles]:
        """By the kernel's name, the one list of sizes that changes."""
        known, steps = {kernel.name: kernel.tiles for kernel in kernels}, {}
        for name in (each.name for each in times[:_MOST_KERNELS] if each.share >= _LEAST_SHARE):
            # IR that the user has edited is tied to the sizes that it had.
            tiles = () if kernel_edit(recipe, name).source else known.get(name, ())
            self._tried.add((name, tiles))
            for step in _neighbours(dict(tiles)):
                if (key := (name, tuple((dict(tiles) | dict(step)).items()))) not in self._tried:
                    self._tried.add(key)
                    steps[name] = step
                    break
        return steps


def with_steps(recipe: Recipe, steps: Mapping[str, Tiles]) -> Change:
    for name, step in steps.items():
        edit = kernel_edit(recipe, name)
        tiles = tuple((dict(edit.tiles) | dict(step)).items())
        recipe = with_kernel_edit(recipe, replace(edit, tiles=tiles))
    details = tuple(f"{name}: {format_tiles(step)}" for name, step in steps.items())
    title = details[0] if len(steps) == 1 else f"Tile sizes of {len(steps)} kernels"
    return Change(title, recipe, details if len(steps) > 1 else ())


def _neighbours(tiles: dict[str, tuple[int, ...]]) -> Iterator[Tiles]:
    is_ours_for_a_gpu = "threads" in tiles
    keys = _OF_GPU_MICROKERNELS if is_ours_for_a_gpu else _TUNED_KEYS
    for key in (key for key in keys if key in tiles):
        sizes = tiles[key]
        for axis, size in enumerate(sizes):
            # More rows than the default would not fit a CPU's registers.
            only_fewer = key == "rows" and not is_ours_for_a_gpu
            others = (size - 1,) if only_fewer else (size * 2, size // 2)
            for other in (each for each in others if size and each):
                yield ((key, (*sizes[:axis], other, *sizes[axis + 1 :])),)
    if is_ours_for_a_gpu:
        yield from ((("threads", each),) for each in _reshaped(tiles["threads"]))


def _reshaped(threads: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """As many threads, with twice those along one axis. They fit where more of them do not."""
    for longer, shorter in itertools.permutations(range(len(threads)), 2):
        if threads[shorter] > 1:
            sizes = list(threads)
            sizes[longer] *= 2
            sizes[shorter] //= 2
            yield tuple(sizes)
