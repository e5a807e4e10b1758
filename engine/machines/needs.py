"""What a compiled module asks of the machine that runs it."""

from dataclasses import dataclass
from pathlib import Path

from passbench.engine.targets.registry import target_of_backend


@dataclass(frozen=True)
class Code:
    """One form of the kernels. `stack` is the bytes that each may use, or 0 if it does not say."""

    backend: str
    format: str
    arch: str
    features: tuple[str, ...]
    stack: int

    @property
    def target(self) -> str:
        return target_of_backend(self.backend).name


@dataclass(frozen=True)
class Import:
    """A function of the runtime's that the module calls."""

    name: str
    convention: str
    is_optional: bool


@dataclass(frozen=True)
class Needs:
    module: Path
    hal_version: int
    imports: tuple[Import, ...]
    codes: tuple[Code, ...]


@dataclass(frozen=True)
class Misfit:
    """With `other_version`, the runtime's tools cannot be trusted to read the module either."""

    reason: str
    other_version: bool = False
