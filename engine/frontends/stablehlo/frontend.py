"""StableHLO, as the rest of the engine sees it."""

from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import Format, Frontend
from passbench.engine.frontends.stablehlo.in_worker import reader, references
from passbench.engine.frontends.stablehlo.passes import STABLEHLO_PASSES, import_steps
from passbench.engine.model.model import Source, stamp_of

PORTABLE_ARTIFACT = rb"ML\xefR.StableHLO_v"

# The interpreter takes an element at a time. Past this, the next reference gets its turn.
_INTERPRETER_SECONDS = 20
# For a file of this size or more, XLA has the first turn.
_INTERPRETER_BYTES = 1 << 20


def _references(source: Source) -> list[Framework]:
    interpreter = Framework(
        "the StableHLO interpreter",
        "jaxlib",
        references.Interpreter,
        seconds=_INTERPRETER_SECONDS,
        is_literal=True,
    )
    xla = Framework("XLA", "jax", references.Xla)
    size, _ = stamp_of(source.path) or (0, 0)
    return [xla, interpreter] if size >= _INTERPRETER_BYTES else [interpreter, xla]


_EXPORT = Format(
    "jax-export", rb"..\0\0.*" + PORTABLE_ARTIFACT, (".jax",), reader.describe, reader.read
)

FRONTEND = Frontend(
    formats=(_EXPORT,),
    dialects=("stablehlo", "stablehlo_xla"),
    passes=STABLEHLO_PASSES,
    import_steps=import_steps,
    # Its lowering fails on shapes that are partly refined.
    pins_in="abi",
    references=_references,
)
