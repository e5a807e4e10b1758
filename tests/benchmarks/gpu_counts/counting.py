"""Builds a model for a GPU, and counts what each kernel does in a call."""

import re
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import cache

from passbench.engine import Control, build
from passbench.engine.kernels.facts import Role
from passbench.engine.kernels.inspection import facts_of
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from tests.benchmarks.gpu_counts import inner_loops, llvm_text
from tests.benchmarks.gpu_counts.estimates import Estimates
from tests.benchmarks.gpu_counts.figures import MULTIPROCESSORS, CallCounts, KernelCounts
from tests.benchmarks.gpu_counts.launches import commands_of
from tests.benchmarks.gpu_counts.llvm_text import Uncountable
from tests.benchmarks.gpu_counts.threads import SAMPLED_WORKGROUPS, Kernel

# Any other kernel of ours counts as a product, so a new kind cannot drop out of the bytes.
_NO_PRODUCT = re.compile(rf"{MICROKERNEL_PREFIX}(\w+_pool|norm|softmax|elementwise|rotary)_")
_SUM_OF_PARTS = re.compile(rf"{MICROKERNEL_PREFIX}(cached_attention_)?sum_")


def count(model, recipe, calls, folder, sampled=SAMPLED_WORKGROUPS):
    """`calls` has the arguments by function. It replaces `folder` with the build's code."""
    shutil.rmtree(folder, ignore_errors=True)
    dumps = (f"--iree-hal-dump-executable-{x}-to={folder}" for x in ("intermediates", "binaries"))
    trace = build(model, replace(recipe, flags=(*recipe.flags, *dumps)))
    trace.raise_if_failed()
    code = _Code(trace, folder, sampled)
    return {
        function: code.counts_of(commands, calls[function].integer or 0)
        for function, commands in commands_of(trace, calls).items()
    }


class _Code:
    """That of a build, which has written it to the `folder`."""

    def __init__(self, trace, folder, sampled):
        self._sampled = sampled
        self._facts = facts_of(trace, Control()).kernels
        self._estimates = Estimates(trace)
        self._functions = _by_symbol(llvm_text.kernels_in, folder.glob("*.optimized.ll"))
        assemblies = [*folder.glob("*.ptx"), *folder.glob("*.rocmasm")]
        self._assemblies = _by_symbol(inner_loops.kernels_in, assemblies)

    def counts_of(self, commands, integer_in_memory):
        launches = defaultdict(list)
        for launch in commands.launches:
            launches[launch.kernel].append(launch)
        kernels = (self._of_kernel(*each, integer_in_memory) for each in launches.items())
        return CallCounts(tuple(kernels), commands.transfers)

    def _of_kernel(self, name, launches, integer_in_memory):
        facts = self._facts[name]
        works = self._work_of(name, launches, integer_in_memory)
        heaviest = max(works, key=lambda each: each.multiplications)
        is_product = _is_product(facts)
        if is_product and not heaviest.loaded_bytes:
            raise Uncountable(f"No load of {name} was recognized.")
        share = None
        if is_product and not _SUM_OF_PARTS.match(name):
            assembly = self._assemblies[symbol_of(name)]
            share = inner_loops.multiply_add_share(assembly, heaviest.hottest_block)
        filling = [each for each in launches if each.workgroups >= MULTIPROCESSORS]
        seconds = self._estimates.seconds(name)
        return KernelCounts(
            name=name,
            is_product=is_product,
            launches=len(launches),
            workgroups=min(each.workgroups for each in launches),
            loaded_bytes=sum(each.loaded_bytes for each in works),
            multiplications=sum(each.multiplications for each in works),
            multiply_add_share=share,
            spills=facts.code.spills,
            seconds=seconds * len(launches),
            filling_seconds=seconds * len(filling),
            depends_on_data=heaviest.depends_on_data,
        )

    def _work_of(self, name, launches, integer_in_memory):
        """Launches that differ only in their offsets are followed once."""
        kernel = Kernel(self._functions[symbol_of(name)], integer_in_memory)
        work = cache(kernel.work)
        return [
            work(each.grid, each.workgroup_size, kernel.deciding(each.constants), self._sampled)
            for each in launches
        ]


def symbol_of(name):
    """PTX has fewer characters for names."""
    return re.sub(r"\W", "_", name)


def _is_product(facts):
    if facts.name.startswith(MICROKERNEL_PREFIX):
        return not _NO_PRODUCT.match(facts.name)
    return facts.anatomy.role is Role.PRODUCT or "_attention_" in facts.name


def _by_symbol(read, files):
    modules = (read(file.read_text("utf-8")) for file in files)
    return {symbol_of(name): kernel for module in modules for name, kernel in module.items()}
