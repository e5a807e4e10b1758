"""Opens a model file."""

import hashlib
import os
from pathlib import Path

from passbench.engine.cache import Cache, key_of
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.model.formats import detect
from passbench.engine.model.model import Contents, Model, stamp_of


def open_model(path: str | os.PathLike[str], control: Control | None = None) -> Model:
    """Read a model's signature. Raises InputError, naming the file, if it cannot be used."""
    typed, file = os.fspath(path), Path(path)
    format = detect(file)
    stamp, digest = stamp_of(typed), _digest_of(typed)

    def describe() -> tuple[Contents, list[object]]:
        try:
            contents: Contents = call(
                f"steps.{format.reader}:describe", typed, format.name, control=control or Control()
            )
        except WorkerDied as death:
            if control and control.expired:
                raise
            raise InputError(f"The reader {death.cause} on {file.name}.") from death
        return contents, [stamp_of(companion) for companion in contents.companions]

    key = key_of("contents", digest, typed, file.absolute())
    contents, stamps = Cache.default().remembered(key, describe)
    if stamps != [stamp_of(companion) for companion in contents.companions]:
        contents, stamps = describe()
    return Model(
        typed,
        format.name,
        contents,
        key_of(digest, [_digest_of(companion) for companion in contents.companions]),
        ((typed, stamp), *((companion, stamp_of(companion)) for companion in contents.companions)),
    )


def _digest_of(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
