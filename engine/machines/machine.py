"""What a machine does for the rest of the engine."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from passbench.engine.jobs.control import Control, Listener
from passbench.engine.machines.needs import Misfit, Needs
from passbench.engine.machines.outcomes import Outcome
from passbench.engine.machines.readings import Profile, Turn, WarmUp
from passbench.engine.model.arrays import Array
from passbench.engine.targets.devices import Survey
from passbench.engine.targets.registry import TARGETS


@dataclass(frozen=True, kw_only=True)
class ModuleCall:
    """A function of a compiled module, with its arguments, and where to run it.

    `module` and `weights` are files of this computer, which the machine takes when it loads them.
    A worker that makes the call needs the runtime of the `compiler`.
    """

    machine: "Machine"
    device: str
    threads: int | None
    stack: int | None
    compiler: str
    module: Path
    weights: Path | None
    scope: str
    function: str
    arguments: tuple[Array | int | float, ...]


class Loaded(Protocol):
    """A model in a worker, with its inputs."""

    device: str

    def invoke(self) -> None:
        """Returns once the device has finished."""

    def outputs(self) -> list[Array]:
        """Those of the last call, on the host."""

    def transfer(self) -> bool:
        """Send the inputs and fetch the outputs again. False if they never leave the host."""


class LoadedModule(Loaded, Protocol):
    @property
    def outcome(self) -> Outcome:
        """Of the expectations in the first call since a function was chosen."""

    @property
    def seconds_on_the_way(self) -> float:
        """The time of all requests so far that was spent on the link to the machine."""

    def choose(self, function: str) -> None:
        """The one that `invoke` calls from now on, with the same arguments."""

    def call(self, function: str, *arguments: Array | int | float) -> list[Array]:
        """Another function, or other arguments. The module keeps its state."""

    def time_call(self) -> float:
        """As `invoke`. It gives the seconds by the machine's own clock."""


class Timer(Protocol):
    """Holds a model in a worker, and calls it when it is asked to."""

    def warm_up(self) -> WarmUp: ...

    def take_turn(self, seconds: float) -> Turn: ...


class Machine(Protocol):
    """A value that can be sent to a worker.

    A method that takes `emit` is a worker's task, since it may crash or hang.
    """

    def survey(self, control: Control | None = None, targets: Collection[str] = TARGETS) -> Survey:
        """A driver that crashes or hangs costs only its own target."""

    def refuse_to_time(self) -> None:
        """Raises WrongMachine if its times would mean nothing."""

    def misfit(self, emit: Listener, needs: Needs) -> Misfit | None:
        """Why a module cannot run on it. None of the module's code is run to find out."""

    def load(self, emit: Listener, call: ModuleCall) -> LoadedModule:
        """Sets the module and its arguments up on the device, and calls nothing."""

    def timer(self, emit: Listener, call: ModuleCall) -> Timer:
        """As `load`, for a measurement."""

    def profile(self, call: ModuleCall, calls: int, flushes: bool, control: Control) -> Profile:
        """Makes so many calls under IREE's profiler.

        The runtime keeps 4,096 events, and writes them out after each call. With `flushes`, a
        thread also does so during the call.
        """
