"""Opens a model file."""

import os
from functools import partial
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.frontends.detection import detect
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.processes import KILLED
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.model.model import Contents, Model, Source, stamp_of
from passbench.engine.storage.cache import Cache, digest_for, key_of
from passbench.engine.storage.snapshots import Status, content_digest, status_of


def open_model(
    path: str | os.PathLike[str],
    control: Control | None = None,
    *,
    trust: bool = False,
    case: int = 0,
) -> Model:
    """Read a model's signature. Raises InputError, naming the file, if it cannot be used.

    Without `trust`, a file that could run code raises UntrustedError. `case` picks one of a lit
    test's cases, counted from 1.
    """
    typed, control = os.fspath(path), control or Control()
    format, stamp = detect(Path(typed)), stamp_of(typed)
    digest = partial(content_digest, interrupt=control.raise_if_cancelled)
    if case and not (format.is_mlir and format.is_text):
        raise InputError(f"Only MLIR text has cases, and {Path(typed).name} is none.")
    source = Source(typed, format.name, digest_for(digest(typed), case), trust, case=case)

    contents = _contents_of(source, control)
    companions = contents.companions
    stamps = ((typed, stamp), *((companion, stamp_of(companion)) for companion in companions))
    return Model(source, contents, digest_for(source.digest, [*map(digest, companions)]), stamps)


def unread_model(path: str, case: int = 0) -> Model:
    """Stands for MLIR text that does not parse yet. It always counts as changed."""
    source = Source(path, "mlir", "", False, case=case)
    return Model(source, Contents((), "core"), "", ((path, stamp_of(path)),))


def has_changed(model: Model, control: Control) -> bool:
    """Unlike `Model.changed_on_disk`, it sees an edit that keeps a file's size and time."""
    if model.changed_on_disk():
        return True
    digest = partial(content_digest, interrupt=control.raise_if_cancelled)
    weights = [*map(digest, model.contents.companions)]
    return digest_for(digest_for(digest(model.path), model.source.case), weights) != model.digest


def as_model(file: Path) -> Model:
    """For IR that Passbench wrote itself, which needs no check and has no entries."""
    source = Source(str(file), "mlir", digest_for(content_digest(str(file)), 0), trusted=True)
    return Model(source, Contents((), "core"), digest_for(source.digest, []), ())


def _contents_of(source: Source, control: Control) -> Contents:
    """From the cache, unless a file of its weights has changed and must be checked again."""
    cache, key = Cache.default(), key_of("contents", source, Path(source.path).absolute())
    known: tuple[Contents, list[Status]] | None = cache.value(key)
    if known and known[1] == [*map(status_of, known[0].companions)]:
        return known[0]
    try:
        contents = call(FORMATS[source.format].describe, source, control=control)
    except WorkerDied as death:
        if control.expired or death.cause.startswith(KILLED):
            raise
        raise InputError(
            f"{source.name} may be cut off or damaged: its reader {death.cause}."
        ) from death
    cache.put_value(key, (contents, [*map(status_of, contents.companions)]))
    return contents
