"""Opens a model file."""

import os
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.frontends.detection import detect
from passbench.engine.frontends.downloads import download
from passbench.engine.frontends.frontend import FOLDER
from passbench.engine.frontends.model_folders import files_of_model_in
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.processes import KILLED
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.model.language import not_a_language_model
from passbench.engine.model.model import Contents, Model, Source, stamp_of
from passbench.engine.storage.cache import Cache, digest_for, key_of
from passbench.engine.storage.own_ir import is_own_ir
from passbench.engine.storage.snapshots import Status, content_digest, status_of


def open_model(
    path: str | os.PathLike[str],
    control: Control | None = None,
    *,
    trust: bool = False,
    case: int = 0,
) -> Model:
    """Read a model's signature. Raises InputError, naming the file, if it cannot be used.

    `path` may also be the folder of a Hugging Face model, or `hf:OWNER/NAME`.
    Without `trust`, a file that could run code as it is read raises UntrustedError. IR that could
    reach past its tensors opens and builds, and raises that when it is to run. `case` picks one of
    a lit test's cases, counted from 1.
    """
    control = control or Control()
    return _opened(_source_of(os.fspath(path), trust, case, control), control)


def open_to_generate(path: str, control: Control, *, trust: bool = False) -> Model:
    """As `open_model`, with only the functions that generate, unless all are in the cache.

    Any other than a causal language model is refused before it is exported.
    """
    whole = _source_of(path, trust, 0, control)
    if not whole.folder_files:
        raise not_a_language_model(whole.name)
    is_known = _known_contents(replace(whole, digest=_digest_of_source(whole, control)))
    return _opened(whole if is_known else replace(whole, only_generates=True), control)


def _source_of(typed: str, trust: bool, case: int, control: Control) -> Source:
    """It has no digest yet."""
    folder_files = _folder_files(typed, trust, control)
    format = FORMATS[FOLDER] if folder_files else detect(Path(typed))
    if case and not (format.is_mlir and format.is_text):
        raise InputError(f"Only MLIR text has cases, and {Path(typed).name} is none.")
    return Source(typed, format.name, "", trust, case=case, folder_files=folder_files)


def _opened(source: Source, control: Control) -> Model:
    stamps = [(file, stamp_of(file)) for file in source.files]
    source = replace(source, digest=_digest_of_source(source, control))

    contents = _contents_of(source, control)
    if contents.hazard and is_own_ir(contents.hazard.text_digest):
        source = replace(source, trusted=True)
    stamps += [(companion, stamp_of(companion)) for companion in contents.companions]
    return Model(
        source, contents, _with_companions(source.digest, contents, control), tuple(stamps)
    )


def _folder_files(typed: str, trust: bool, control: Control) -> tuple[str, ...]:
    """Empty for a path that is no Hugging Face model."""
    if not is_hub_name(typed):
        return files_of_model_in(Path(typed))
    folder = call(download, typed, trust, control=control)
    if not (files := files_of_model_in(folder)):
        raise InputError(f"{typed} has no config.json, or no weights in safetensors.")
    return files


def _digest_of_source(source: Source, control: Control) -> str:
    digests = (content_digest(file, control.raise_if_cancelled) for file in source.files)
    # With trust, a folder's own code takes the place of the library's.
    own_code = ["own code"] if source.trusted and source.folder_files else []
    part = ["only generates"] if source.only_generates else []
    return digest_for(*digests, source.case, *own_code, *part)


def _with_companions(digest: str, contents: Contents, control: Control) -> str:
    weights = [content_digest(file, control.raise_if_cancelled) for file in contents.companions]
    return digest_for(digest, weights)


def unread_model(path: str, case: int = 0) -> Model:
    """Stands for MLIR text that does not parse yet. It always counts as changed."""
    source = Source(path, "mlir", "", False, case=case)
    return Model(source, Contents((), "core"), "", ((path, stamp_of(path)),))


def has_changed(model: Model, control: Control) -> bool:
    """Unlike `Model.changed_on_disk`, it sees an edit that keeps a file's size and time."""
    if model.changed_on_disk():
        return True
    own = _digest_of_source(model.source, control)
    return _with_companions(own, model.contents, control) != model.digest


def as_model(file: Path) -> Model:
    """For IR that Passbench wrote itself, which needs no check and has no entries."""
    source = Source(str(file), "mlir", digest_for(content_digest(str(file)), 0), trusted=True)
    return Model(source, Contents((), "core"), digest_for(source.digest, []), ())


def _contents_of(source: Source, control: Control) -> Contents:
    if known := _known_contents(source):
        return known
    try:
        contents = call(FORMATS[source.format].describe, source, control=control)
    except WorkerDied as death:
        if control.expired or death.cause.startswith(KILLED):
            raise
        raise InputError(
            f"{source.name} may be cut off or damaged: its reader {death.cause}."
        ) from death
    statuses = [*map(status_of, contents.companions)]
    Cache.default().put_value(_key_of_contents(source), (contents, statuses))
    return contents


def _known_contents(source: Source) -> Contents | None:
    """From the cache, unless a file of its weights has changed and must be checked again."""
    known: tuple[Contents, list[Status]] | None = Cache.default().value(_key_of_contents(source))
    return known[0] if known and known[1] == [*map(status_of, known[0].companions)] else None


def _key_of_contents(source: Source) -> str:
    return key_of("contents", source, Path(source.path).absolute())
