"""What a model should compute, from something other than the build."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from passbench.engine.errors import ModelError, first_line
from passbench.engine.extras import installed
from passbench.engine.frontends.framework import (
    Framework,
    Loader,
    SourceCall,
    outputs_of,
    overflows_of,
)
from passbench.engine.frontends.frontend import Frontend
from passbench.engine.frontends.registry import FORMATS, frontend_of
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import Worker, WorkerDied
from passbench.engine.machines.registry import LOCAL
from passbench.engine.model.arrays import Array, distance
from passbench.engine.model.model import Entry, Model, Source, TensorSpec
from passbench.engine.model.values import HALF_FLOATS, precision_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.calls import run_arrays
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.targets.registry import INTERPRETER
from passbench.engine.trace.building import attempt
from passbench.engine.trace.results import Trace

VMVX = INTERPRETER.title
_Result = TypeVar("_Result")


class ReferenceDied(ModelError):
    """It crashed or ran out of time, and is likely to do so on other inputs too."""


class Reference:
    """One way to compute a model's outputs. `close` ends its worker, until it is next asked."""

    independent = True

    def __init__(self, title: str, identity: tuple[object, ...] | None) -> None:
        """`identity` has all that decides its outputs but the inputs. Without it, none are kept."""
        self.title, self._identity = title, identity

    def outputs(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        """Raises ModelError if it refuses these inputs. The time limit holds for this call."""
        return self._remembered("expected", self._compute, arrays, control)

    def overflows(self, arrays: Sequence[Array], control: Control) -> int | None:
        """How many values of f16 inside the model are at that type's limit. None if not known."""
        return None

    def _remembered(
        self,
        question: str,
        answer: Callable[[Sequence[Array], Control], _Result],
        arrays: Sequence[Array],
        control: Control,
    ) -> _Result:
        limited = control.within(control.timeout)
        compute = partial(answer, arrays, limited)
        try:
            if self._identity is None:
                return compute()
            key = key_of(question, self.title, self._identity, digests_of(arrays))
            return Cache.default().remembered(key, compute)
        except ModelError as error:
            kind = ReferenceDied if _died(error) or limited.expired else ModelError
            raise kind(f"{self.title}: {first_line(error)[:300]}") from error

    def moves_with_weights(
        self, arrays: Sequence[Array], nudge: float, control: Control
    ) -> list[Array]:
        """How far each output moves when the weights change by that share. Empty if they cannot."""
        return []

    def close(self) -> None:
        pass

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        raise NotImplementedError


class _FrameworkReference(Reference):
    """It keeps its worker from call to call, since a framework takes seconds to import."""

    def __init__(
        self, framework: Framework, source: Source, entry: Entry, digest: str | None
    ) -> None:
        """Without the model's `digest`, no outputs are cached."""
        identity = (digest, entry.name, _version_of(framework.library)) if digest else None
        super().__init__(framework.title, identity)
        self._framework, self._source, self._entry = framework, source, entry
        self._worker: Worker | None = None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def moves_with_weights(
        self, arrays: Sequence[Array], nudge: float, control: Control
    ) -> list[Array]:
        if not self._framework.nudges_weights:
            return []
        plain = self.outputs(arrays, control)
        nudged = self._compute(arrays, control.within(control.timeout), nudge)
        return [distance(*pair) for pair in zip(nudged, plain, strict=True)]

    def _compute(self, arrays: Sequence[Array], control: Control, nudge: float = 0) -> list[Array]:
        return self._ask(outputs_of, arrays, control, nudge)

    def overflows(self, arrays: Sequence[Array], control: Control) -> int | None:
        return self._remembered("overflows", partial(self._ask, overflows_of), arrays, control)

    def _ask(
        self,
        task: Callable[[Listener, Loader, SourceCall], _Result],
        arrays: Sequence[Array],
        control: Control,
        nudge: float = 0,
    ) -> _Result:
        entry, limits = self._entry, (control.timeout, self._framework.seconds)
        call = SourceCall(
            self._source,
            tuple((tensor.name, x) for tensor, x in zip(entry.inputs, arrays, strict=True)),
            LOCAL.default_threads(),
            exact=True,
            outputs=tuple(tensor.name for tensor in entry.outputs),
            entry=entry.name,
            read=FORMATS[self._source.format].read,
            nudge=nudge,
        )
        control = control.within(min(filter(None, limits), default=None))
        self._worker = self._worker or Worker(yields=True)
        try:
            return self._worker.ask(task, self._framework.loader, call, control=control)
        except WorkerDied:
            self.close()
            raise


class BuildReference(Reference):
    """Another build of the model. It shares the front end, and so hides that one's faults."""

    independent = False

    def __init__(
        self,
        title: str,
        identity: tuple[object, ...],
        build: Callable[[Control], Trace],
        entry: Entry,
        device: str | None,
    ) -> None:
        super().__init__(title, identity)
        self._build, self._entry, self._device = build, entry, device

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        trace = self._build(control)
        return list(run_arrays(trace, self._entry, arrays, control, self._device).values())


@dataclass(frozen=True)
class Expected:
    """`title` names the reference that gave the outputs."""

    title: str
    outputs: list[Array]
    independent: bool = True


def digests_of(arrays: Iterable[Array]) -> list[object]:
    """What stands for these arrays in a key."""
    return [(x.dtype.name, x.shape, hashlib.sha256(x.tobytes()).digest()) for x in arrays]


def references_for(model: Model, entry: Entry) -> list[Reference]:
    """The best first. None may run a model that needs trust, as XLA would its custom calls."""
    if model.contents.resumes_after or model.hazard:
        return []
    frontend = frontend_of(model)
    found = _of_frameworks(frontend, model.source, entry, model.digest)
    if frontend.falls_back_on_vmvx:
        build = partial(attempt, model, Recipe(fast_flags=False, flags=INTERPRETER.flags))
        (device,) = INTERPRETER.drivers
        found.append(BuildReference(VMVX, (model.digest, entry.name), build, entry, device))
    return found


def expected_of(model: Model, entry: Entry, arrays: Sequence[Array], control: Control) -> Expected:
    """From the first reference that runs the model. Raises ModelError if none does."""
    return _first(references_for(model, entry), arrays, control)


def expected_in_framework(
    model: Model, entry: Entry, arrays: Sequence[Array], control: Control
) -> Expected:
    """As `expected_of`, but never from IREE itself."""
    independent = [each for each in references_for(model, entry) if each.independent]
    return _first(independent, arrays, control)


def expected_of_graph(
    frontend: Frontend, source: Source, given: dict[str, Array], control: Control
) -> Expected:
    """For a file of a front end's own graph, which need not declare its outputs' types."""
    entry = Entry("", tuple(TensorSpec(name, "", None) for name in given), ())
    return _first(_of_frameworks(frontend, source, entry, None), list(given.values()), control)


def _of_frameworks(
    frontend: Frontend, source: Source, entry: Entry, digest: str | None
) -> list[Reference]:
    frameworks = [each for each in frontend.references(source) if installed(each.library)]
    is_dynamic = any(isinstance(size, str) for t in entry.inputs for size in t.shape or ())
    if is_dynamic or floats_in(entry) & HALF_FLOATS:
        # A literal one is too slow for long axes, and cannot look for overflows.
        frameworks.sort(key=lambda each: each.is_literal)
    return [_FrameworkReference(each, source, entry, digest) for each in frameworks]


def floats_in(entry: Entry) -> set[str]:
    """The float types that a function takes, gives or computes in."""
    names = {tensor.dtype for tensor in (*entry.inputs, *entry.outputs)}
    inside = (tensor.lineage.floats for tensor in entry.outputs if tensor.lineage)
    return set(filter(precision_of, names)).union(*inside)


def no_reference(refusals: Sequence[str]) -> ModelError:
    if not refusals:
        return ModelError("No reference runs IR from the middle of a pipeline.")
    return ModelError(f"No reference runs the model. {' '.join(refusals)}")


def _first(references: list[Reference], arrays: Sequence[Array], control: Control) -> Expected:
    refusals = []
    for reference in references:
        try:
            with closing(reference):
                outputs = reference.outputs(arrays, control)
            return Expected(reference.title, outputs, reference.independent)
        except ModelError as error:
            refusals.append(str(error))
    raise no_reference(refusals)


def _version_of(library: str) -> list[str]:
    """From the names of its `.dist-info` folders, since `onnxruntime-gpu` installs it as well."""
    found = (path for folder in sys.path for path in Path(folder).glob(f"{library}[-_]*-info"))
    return [path.name for path in found]


def _died(error: BaseException) -> bool:
    return isinstance(error, WorkerDied) or isinstance(error.__cause__, WorkerDied)
