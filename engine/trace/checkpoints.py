"""Modules that are saved in the cache as bytecode, for any worker to resume from."""

import functools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.compiler.mlir.program import MlirProgram, suits_bytecode
from passbench.engine.errors import StorageError
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.assignment import Milestone

# A checkpoint is written once the passes since the last one have taken this long, and several
# times as long as that one took to write. This bounds both an edit's wait and the overhead.
_LEAST_SECONDS = 0.35
_TIMES_THE_WRITING = 5


@dataclass(frozen=True)
class _Saved:
    """The last checkpoint that had a certain text. Its file is named after its content."""

    state: str
    file: Path


class Checkpoints:
    """`source_nodes` gives a digest of the build's source nodes, which its results refer to."""

    def __init__(self, cache: Cache, source_nodes: Callable[[], str]) -> None:
        self._cache = cache
        self._source_nodes = source_nodes
        self._saved_at = 0.0
        self._writing_seconds = 0.0

    def resume_at(self, milestone: Milestone) -> None:
        self._saved_at = milestone.elapsed

    def file_of(self, state: str) -> Path | None:
        return self._cache.file(_key_of_state(state))

    def exists(self, state: str) -> bool:
        """Quicker than `file_of`, as it does not check the file's content."""
        file: Path | None = self._cache.value(_key_of_state(state))
        return bool(file and file.exists())

    def is_due(self, milestone: Milestone) -> bool:
        unsaved = milestone.elapsed - self._saved_at
        return unsaved > max(_LEAST_SECONDS, _TIMES_THE_WRITING * self._writing_seconds)

    def may_have_twin(self, milestone: Milestone) -> bool:
        """Whether another state's checkpoint has the same text."""
        saved = self._saved_with_text_of(milestone)
        return bool(saved and saved.state != milestone.state)

    def save(self, milestone: Milestone, program: MlirProgram) -> str:
        """Returns the milestone's state, or an earlier one whose checkpoint has the same bytes."""
        started, state = time.perf_counter(), milestone.state
        # It only saves time, so a disk with no room for it does not end the build.
        with suppress(StorageError):
            file = self._cache.put_file(".mlirbc", program.save)
            twin = self._saved_with_text_of(milestone)
            if twin and twin.file == file:
                state = twin.state
            self._cache.put_value(self._key_of_text(milestone), _Saved(state, file))
            self._cache.put_value(_key_of_state(state), file)
        self._saved_at, self._writing_seconds = milestone.elapsed, time.perf_counter() - started
        return state

    def _saved_with_text_of(self, milestone: Milestone) -> _Saved | None:
        saved: _Saved | None = self._cache.value(self._key_of_text(milestone))
        return saved

    def _key_of_text(self, milestone: Milestone) -> str:
        return key_of("checkpoint with text", milestone.ir, self._source_nodes())


def _key_of_state(state: str) -> str:
    return f"{state}-checkpoint"


@functools.lru_cache(maxsize=4)
def can_be_checkpoint(ir: Path | None) -> bool:
    return ir is not None and suits_bytecode(ir.read_bytes())
