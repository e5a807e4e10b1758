"""Finds the facts of a build's kernels. It needs no device."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from passbench.engine import extras
from passbench.engine.compiler.diagnostics import LayerChoice, Origins
from passbench.engine.errors import ModelError
from passbench.engine.ir.structure import op_end
from passbench.engine.ir.text import IrText
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.kernels.facts import CodeFacts, KernelFacts, Links, Move
from passbench.engine.kernels.in_worker import anatomy, compiled
from passbench.engine.kernels.kernel_traces import scope_for
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.kernel_scopes import edits_in
from passbench.engine.pipeline.named_files import named_by_edits, named_by_flags
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION, TRANSLATION, Step
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.execution import execute
from passbench.engine.trace.origins import model_to_replay, origins_of_kernels
from passbench.engine.trace.results import Trace

_DISPATCH = re.compile(rb"stream\.cmd\.dispatch \{?@\S+::@([\w$.-]+)")


@dataclass(frozen=True)
class BuildFacts:
    """`choices` are the optimizer's. If it has looked at no layer, `unoptimized` says why."""

    kernels: Mapping[str, KernelFacts] = field(default_factory=dict)
    choices: tuple[LayerChoice, ...] = ()
    unoptimized: str = ""
    is_gpu: bool = False

    @property
    def layers_of(self) -> dict[str, tuple[str, ...]]:
        return {name: kernel.layers for name, kernel in self.kernels.items()}


def facts_of(trace: Trace, control: Control) -> BuildFacts:
    return with_code(facts_in_ir(trace, control), trace, control)


def facts_in_ir(trace: Trace, control: Control) -> BuildFacts:
    """All but those of the kernels' code, which take longer."""
    if not (kernels := kernels_of(trace)):
        return BuildFacts()
    texts = {kernel.name: kernel.configured for kernel in kernels}
    flow = _module_after("flow", trace)
    flags = trace.pipeline.flags
    with toolchains.using(trace.recipe.compiler):
        anatomies, links = Cache.default().remembered(
            key_of("anatomy", texts, flags, flow),
            lambda: call(anatomy.read_kernels, flags, texts, flow, control=control, yields=True),
        )
    origins = Origins({}, {})
    choices = trace.choices
    with suppress(ModelError):
        origins = origins_of_kernels(trace, control)
        choices = choices_by_node(trace, control)
    at_loading = _kernels_at_loading(trace)
    # Such a kernel has the location of the last op of the kernel that reads its result.
    packing = {name for name in at_loading if name in texts and anatomies[name].move is Move.PACK}
    found = {
        kernel.name: KernelFacts(
            name=kernel.name,
            flop=kernel.flop,
            anatomy=anatomies[kernel.name],
            links=links.get(kernel.name, Links()),
            layers=() if kernel.name in packing else origins.kernels.get(kernel.name, ()),
            main_layers=_main_layers(kernel.name, origins),
            runs_at_loading=kernel.name in at_loading,
        )
        for kernel in kernels
    }
    is_gpu = not target_of(trace.recipe).is_cpu
    return BuildFacts(found, choices, _why_unoptimized(trace), is_gpu)


def with_code(facts: BuildFacts, trace: Trace, control: Control) -> BuildFacts:
    """It compiles each kernel that it has not seen before."""
    translation = next((step for step in trace.pipeline.walk() if step.name == TRANSLATION), None)
    if not translation:
        return facts
    orders = {}
    for kernel in kernels_of(trace):
        edits = edits_in(translation.kernel_edits, scope_for(kernel, trace.recipe))
        orders[kernel.name] = kernel.configured, replace(translation, kernel_edits=edits)
    with toolchains.using(trace.recipe.compiler):
        codes = _codes_of(orders, trace.pipeline.flags, control)
    kernels = {name: replace(each, code=codes[name]) for name, each in facts.kernels.items()}
    return replace(facts, kernels=kernels)


def _codes_of(
    orders: Mapping[str, tuple[str, Step]], flags: tuple[str, ...], control: Control
) -> dict[str, CodeFacts]:
    """A kernel that crashes the compiler costs no other its facts."""
    cache = Cache.default()
    assembler = extras.ptxas()
    keys = {}
    for name, (text, step) in orders.items():
        read = (*named_by_flags(flags).read, *named_by_edits(step.kernel_edits).read)
        keys[name] = key_of("code facts", text, step, flags, Snapshot.of(read).digests, assembler)
    codes = {name: known for name, key in keys.items() if (known := cache.value(key))}

    def waiting() -> dict[str, tuple[str, Step]]:
        return {name: order for name, order in orders.items() if name not in codes}

    def keep(code: Any) -> None:
        name = next(iter(waiting()))
        codes[name] = code
        cache.put_value(keys[name], code)

    while left := waiting():
        try:
            call(compiled.compile_each, flags, left, control=control, listener=keep, yields=True)
        except WorkerDied as death:
            failed = list(waiting())[: None if control.expired else 1]
            codes |= dict.fromkeys(failed, CodeFacts(gap=f"The compiler {death.cause}."))
    return codes


def choices_by_node(trace: Trace, control: Control) -> tuple[LayerChoice, ...]:
    """Where locations do not tell the nodes apart, only a replay with marks has their names."""
    model = model_to_replay(trace)
    step = next((result.step for result in trace.results if result.choices), None)
    if model is trace.model or not step:
        return trace.choices
    results = execute(model, trace.pipeline, control.quietly(), step)
    return next((result.choices for result in results if result.choices), trace.choices)


def _main_layers(kernel: str, origins: Origins) -> tuple[str, ...]:
    """A dispatch has the location of its main op."""
    lines = (line for line, name in origins.dispatching.items() if name == kernel)
    return tuple(dict.fromkeys(origins.at(line)[0] for line in lines))


def _kernels_at_loading(trace: Trace) -> set[str]:
    """Those that only the module's initializers dispatch."""
    if not (module := _module_after("stream", trace)):
        return set()
    text = IrText(module.read_bytes())
    starts = (each.line for each in text.symbols() if each.kind == "initializer")
    initializers = [range(start, op_end(text, start)) for start in starts]
    loading: set[str] = set()
    called: set[str] = set()
    for dispatch in text.scan(_DISPATCH):
        line = text.line_at(dispatch.start())
        is_loading = any(line in each for each in initializers)
        (loading if is_loading else called).add(dispatch[1].decode())
    return loading - called


def _module_after(phase: str, trace: Trace) -> Path | None:
    results = (each for each in reversed(trace.results) if each.step.startswith(f"{phase}/"))
    return next((each.after for each in results), None)


def _why_unoptimized(trace: Trace) -> str:
    if trace.recipe.stock:
        return "This is a stock build."
    if not trace.recipe.microkernels:
        return "Microkernels are switched off in Flags."
    step = next((s for s in trace.pipeline.walk() if s.name == MICROKERNEL_SELECTION), None)
    if not step:
        return f"This pipeline has no step {MICROKERNEL_SELECTION}."
    if not step.enabled:
        return f"The step {MICROKERNEL_SELECTION} is switched off."
    options = dict(step.options)
    if options.get("lanes", "0") == options.get("threads", "0") == "0":
        device = "CPU's instruction set" if target_of(trace.recipe).is_cpu else "GPU"
        return f"There are none for this {device}."
    return ""
