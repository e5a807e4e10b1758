"""Works out a build's memory from its IR and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.memory.host_values import Shaped, Value
from passbench.engine.memory.in_worker import following
from passbench.engine.memory.layers import with_layers
from passbench.engine.memory.plan import CallPlan, MemoryPlan
from passbench.engine.model.arrays import Array
from passbench.engine.model.language import DECODE, PREFILL
from passbench.engine.model.model import Entry, Model, TensorSpec
from passbench.engine.modules.parts import parts_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.generated_inputs import default_sizes
from passbench.engine.runs.pinned_values import arguments_for
from passbench.engine.storage import toolchains
from passbench.engine.trace.origins import origins_after
from passbench.engine.trace.results import State, StepResult, Trace

ALLOCATION = "iree-stream-schedule-allocation"
_PIN = "If they follow from the inputs' shapes, pin the dimensions to count them."
_GENERATING = (
    Entry(PREFILL, (TensorSpec("tokens", "int64", (1, "length")),), ()),
    Entry(DECODE, tuple(TensorSpec(name, "int64", (1, 1)) for name in ("token", "position")), ()),
)


def memory_of(
    trace: Trace,
    control: Control,
    inputs: Mapping[str, Array] | None = None,
    entry: str | None = None,
) -> MemoryPlan:
    """The plan of each function, linked to the source's nodes. See `unlinked_memory_of`."""
    plan = unlinked_memory_of(trace, control, given_arguments(trace, inputs, entry, control))
    return with_layers(plan, trace, origins_after(trace, _allocating_result(trace), control))


def given_arguments(
    trace: Trace, inputs: Mapping[str, Array] | None, entry: str | None, control: Control
) -> dict[str, Sequence[Array]]:
    if inputs is None:
        return {}
    function = trace.model.entry(entry)
    return {function.name: arguments_for(trace.model, trace.recipe, function, inputs, control.emit)}


def unlinked_memory_of(
    trace: Trace, control: Control, given: Mapping[str, Sequence[Array]]
) -> MemoryPlan:
    """A function that is not `given` arguments has the sizes of generated inputs.

    The build may have failed or stopped after its buffers were allocated.
    """
    result = _allocating_result(trace)
    assert result.after
    entries = {entry.name: entry for entry in functions_of(trace.model)}
    arguments = {
        name: _arguments(entry, given.get(name), dict(trace.recipe.dims))
        for name, entry in entries.items()
    }
    try:
        with toolchains.using(trace.pipeline.compiler):
            plan = call(following.follow, result.after, arguments, control=control, yields=True)
    except WorkerDied as death:
        raise ModelError(f"The planning of memory {death.cause}.") from death
    if not plan.calls:
        raise InputError(f"{trace.model.name} exports no function.")
    calls = (
        _with_sizes(each, _sizes(entries[each.function], arguments[each.function]), trace.recipe)
        for each in plan.calls
    )
    contents = trace.model.contents
    compressed = [layer for layer in trace.layers if layer.precision != "f32"]
    return replace(
        plan,
        calls=tuple(calls),
        step=result.step,
        parts=parts_of(trace.compiled_module()) if trace.module else (),
        archive_bytes=trace.weights.stat().st_size if trace.weights else None,
        # Weights that are widened when they are read were counted in f32.
        model_weights_bytes=None if contents.stored_as else contents.weight_bytes or None,
        compressed_from_bytes=4 * sum(layer.count for layer in compressed),
        compressed_bytes=sum(layer.bytes for layer in compressed),
    )


def functions_of(model: Model) -> tuple[Entry, ...]:
    return (*model.entries, *(_GENERATING if model.contents.language else ()))


def _allocating_result(trace: Trace) -> StepResult:
    for result in reversed(trace.results):
        has_run = result.state in (State.CHANGED, State.UNCHANGED)
        if has_run and result.after and trace.pipeline.step(result.step).name == ALLOCATION:
            return result
    trace.raise_if_failed()
    raise InputError(f"This build does not run {ALLOCATION}, so it has no buffers to show.")


def _arguments(entry: Entry, arrays: Sequence[Array] | None, dims: dict[str, int]) -> list[Value]:
    if arrays is not None:
        pairs = zip(entry.inputs, arrays, strict=True)
        return [array.item() if tensor.scalar else Shaped(array.shape) for tensor, array in pairs]
    sizes = default_sizes(entry, dims)
    return [
        None
        if tensor.scalar or tensor.shape is None
        else Shaped(tuple(sizes[each] if isinstance(each, str) else each for each in tensor.shape))
        for tensor in entry.inputs
    ]


def _with_sizes(plan: CallPlan, sizes: dict[str, int], recipe: Recipe) -> CallPlan:
    """A kernel may work out a size that follows from the shapes alone."""
    is_dynamic = bool(sizes.keys() - dict(recipe.dims).keys())
    advice = (_PIN,) if is_dynamic and any(each.bytes is None for each in plan.buffers) else ()
    return replace(plan, sizes=sizes, unknowns=(*plan.unknowns, *advice))


def _sizes(entry: Entry, arguments: Sequence[Value]) -> dict[str, int]:
    """Those of its symbolic dimensions."""
    sizes: dict[str, int] = {}
    for tensor, argument in zip(entry.inputs, arguments, strict=True):
        if isinstance(argument, Shaped):
            axes = zip(tensor.shape or (), argument.shape, strict=False)
            sizes |= {name: size for name, size in axes if isinstance(name, str)}
    return sizes
