"""Builds a model for a GPU, and counts what each kernel does in a call."""

import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from passbench.engine import Control, build
from passbench.engine.kernels.facts import Role
from passbench.engine.kernels.inspection import facts_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from tests.benchmarks.gpu_counts import inner_loops, llvm_text
from tests.benchmarks.gpu_counts.launches import commands_in
from tests.benchmarks.gpu_counts.threads import SAMPLED_WORKGROUPS, Kernel

_TRANSLATED = "hal/executable-targets"
# Any other kernel of ours counts as a product, so a new kind cannot drop out of the bytes.
_NO_PRODUCT = re.compile(rf"{MICROKERNEL_PREFIX}(\w*pool|norm|softmax|elementwise|rotary|pad)_")


@dataclass(frozen=True)
class KernelCounts:
    """The sums over its launches in one call. `workgroups` are those of the smallest launch.

    Attention is a product too. `spills` are None without ptxas.
    """

    name: str
    is_product: bool
    launches: int
    workgroups: int
    loaded_bytes: float
    multiplications: float
    multiply_add_share: float
    spills: int | None
    depends_on_data: bool


@dataclass(frozen=True)
class CallCounts:
    kernels: tuple[KernelCounts, ...]
    transfers: int

    @property
    def launches(self):
        return sum(each.launches for each in self.kernels) + self.transfers

    @property
    def products(self):
        return [each for each in self.kernels if each.is_product]


def count(model, recipe, calls, folder, sampled=SAMPLED_WORKGROUPS):
    """`calls` has the arguments by function. It replaces `folder` with the build's code."""
    shutil.rmtree(folder, ignore_errors=True)
    dumps = (f"--iree-hal-dump-executable-{x}-to={folder}" for x in ("intermediates", "binaries"))
    trace = build(model, replace(recipe, flags=(*recipe.flags, *dumps)))
    trace.raise_if_failed()
    facts = facts_of(trace, Control())
    functions = _by_symbol(llvm_text.kernels_in, folder.glob("*.optimized.ll"))
    assemblies = [*folder.glob("*.ptx"), *folder.glob("*.rocmasm")]
    assemblies = _by_symbol(inner_loops.kernels_in, assemblies)
    translated = next(each.after for each in trace.results if each.step == _TRANSLATED)
    counts = {}
    for function, commands in commands_in(translated, calls).items():
        launches = defaultdict(list)
        for launch in commands.launches:
            launches[launch.kernel].append(launch)
        kernels = tuple(
            _of_kernel(
                facts.kernels[name],
                Kernel(functions[_symbol(name)], calls[function].integer or 0),
                assemblies[_symbol(name)],
                its_launches,
                sampled,
            )
            for name, its_launches in launches.items()
        )
        counts[function] = CallCounts(kernels, commands.transfers)
    return counts


def _of_kernel(facts, kernel, assembly, launches, sampled):
    alike = Counter(replace(each, constants=kernel.deciding(each.constants)) for each in launches)
    works = []
    for launch, times in alike.items():
        works += [
            kernel.work(launch.grid, launch.workgroup_size, launch.constants, sampled)
        ] * times
    heaviest = max(works, key=lambda each: each.multiplications)
    return KernelCounts(
        name=facts.name,
        is_product=_is_product(facts),
        launches=len(launches),
        workgroups=min(each.workgroups for each in launches),
        loaded_bytes=sum(each.loaded_bytes for each in works),
        multiplications=sum(each.multiplications for each in works),
        multiply_add_share=inner_loops.multiply_add_share(assembly, heaviest.hottest_block),
        spills=facts.code.spills,
        depends_on_data=heaviest.depends_on_data,
    )


def _is_product(facts):
    if facts.name.startswith(MICROKERNEL_PREFIX):
        return not _NO_PRODUCT.match(facts.name)
    return facts.anatomy.role is Role.PRODUCT or "_attention_" in facts.name


def _by_symbol(read, files):
    modules = (read(file.read_text("utf-8")) for file in files)
    return {_symbol(name): kernel for module in modules for name, kernel in module.items()}


def _symbol(name):
    """PTX has fewer characters for names."""
    return re.sub(r"\W", "_", name)
