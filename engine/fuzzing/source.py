"""A format's generator, in a worker that is started again when it crashes or grows too large."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

from passbench.engine.checks.references import Reference
from passbench.engine.errors import Cancelled
from passbench.engine.fuzzing.formats import FuzzedFormat
from passbench.engine.fuzzing.in_worker import tasks
from passbench.engine.fuzzing.programs import Program
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import Worker, WorkerDied
from passbench.engine.model.arrays import Array

# For one request. A guess can send a framework into a loop.
_SECONDS = 180
# A framework keeps what it has compiled for each new call, and logs each wrong guess.
_MOST_BYTES = 1 << 30
_MOST_REQUESTS = 2000

Args = TypeVarTuple("Args")
Result = TypeVar("Result")


class Source:
    def __init__(self, format: FuzzedFormat, control: Control) -> None:
        self.format = format
        self._control = control
        self._worker: Worker | None = None
        self._requests = 0
        self.ops = self.ask(tasks.ops)
        self.ballast = self.ask(tasks.ballast)

    def ask(self, task: Callable[[Listener, str, *Args], Result], *args: *Args) -> Result:
        """Raises WorkerDied if the framework crashes."""
        if self._worker and self._is_spent(self._worker):
            self.close()
        if self._worker is None:
            self._worker = Worker(yields=True)
            self._requests = 0
        self._requests += 1
        limited = self._control.within(_SECONDS)
        try:
            return self._worker.ask(task, self.format.name, *args, control=limited)
        except (Cancelled, WorkerDied):
            self.close()
            raise

    def _is_spent(self, worker: Worker) -> bool:
        return self._requests >= _MOST_REQUESTS or worker.memory_bytes() > _MOST_BYTES

    @contextmanager
    def despite_cancelling(self) -> Iterator[None]:
        """For what must still be saved."""
        usual, self._control = self._control, Control()
        try:
            yield
        finally:
            self._control = usual

    def close(self) -> None:
        """Until it is next asked."""
        if self._worker:
            self._worker.close()
        self._worker = None


class EagerReference(Reference):
    """The framework runs the programs op by op, in the worker that has it loaded already."""

    def __init__(self, source: Source, programs: Sequence[Program]) -> None:
        super().__init__(source.format.title, None)
        self._source, self._programs = source, programs

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        return self._source.ask(tasks.outputs, self._programs, arrays)
