"""Opens a model file."""

import os
from functools import partial
from pathlib import Path

from passbench.engine.cache import Cache, key_of
from passbench.engine.errors import InputError
from passbench.engine.files import digest_of
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.model.formats import detect
from passbench.engine.model.model import Contents, Model, Source, stamp_of


def open_model(
    path: str | os.PathLike[str], control: Control | None = None, *, trust: bool = False
) -> Model:
    """Read a model's signature. Raises InputError, naming the file, if it cannot be used.

    Without `trust`, a file that could run code raises UntrustedError.
    """
    typed, file, control = os.fspath(path), Path(path), control or Control()
    format, stamp = detect(file), stamp_of(typed)
    digest = partial(digest_of, interrupt=control.raise_if_cancelled)
    source = Source(typed, format.name, key_of(digest(typed)), trust)

    def describe() -> tuple[Contents, list[object]]:
        try:
            contents: Contents = call(f"steps.{format.reader}:describe", source, control=control)
        except WorkerDied as death:
            if control.expired:
                raise
            raise InputError(
                f"{file.name} may be cut off or damaged: its reader {death.cause}."
            ) from death
        return contents, [stamp_of(companion) for companion in contents.companions]

    key = key_of("contents", source, file.absolute())
    contents, stamps = Cache.default().remembered(key, describe)
    if stamps != [stamp_of(companion) for companion in contents.companions]:
        contents, stamps = describe()
    return Model(
        source,
        contents,
        key_of(source.digest, [digest(companion) for companion in contents.companions]),
        ((typed, stamp), *((companion, stamp_of(companion)) for companion in contents.companions)),
    )
