"""What a kind of model gives the rest of the engine. Nothing here loads its libraries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.compiler.mlir.in_worker import cutter as mlir_cutter, nodes as mlir_nodes
from passbench.engine.compiler.program import Program, Reader
from passbench.engine.frontends.framework import Framework
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import SourceGraph
from passbench.engine.model.language import Prompted
from passbench.engine.model.model import Contents, Entry, Model, Source
from passbench.engine.passes.spec import PassSpec
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.limits import MODEL_BYTES

# A ZIP archive's signature is matched against this, and then its members' names, each on a line.
ZIP = rb"ZIP\n"
# The name of the format of a model that is a folder. It has no signature.
FOLDER = "huggingface"


@dataclass(frozen=True)
class Format:
    """A kind of file. `signature` matches its start, and `limit` is the size of the largest.

    In a worker, `describe` gives its signature and input dialect when it is opened, and `read`
    gives the program at the start of each build. One that `is_text` can be edited in the window.
    """

    name: str
    signature: bytes
    extensions: tuple[str, ...]
    describe: Callable[[Listener, Source], Contents]
    read: Reader
    limit: int = MODEL_BYTES
    is_text: bool = False
    is_mlir: bool = False


@dataclass(frozen=True)
class Importing:
    model: Model
    recipe: Recipe
    weights_apart: bool


class ModelCutter(Protocol):
    """Holds a model in a worker, and makes smaller ones out of some of its nodes."""

    def graph(self) -> SourceGraph: ...

    def write(
        self,
        kept: Sequence[int],
        outputs: Sequence[str],
        seen: Mapping[str, tuple[Any, tuple[int, ...]]],
        constants: Mapping[str, Array],
        path: Path,
        random: bool,
    ) -> tuple[list[str], int]: ...


@dataclass(frozen=True)
class Cutting:
    """`cutter` writes files that need the `suffix`.

    With `lists_from_mlir`, a mere list of the nodes comes from the imported MLIR, which has the
    same names and is quicker to load.
    """

    cutter: Callable[[Listener, Source, Reader, str, Mapping[str, int]], ModelCutter]
    suffix: str
    lists_from_mlir: bool = False


MLIR_CUTTING = Cutting(mlir_cutter.MlirCutter, ".mlir")


@dataclass(frozen=True, kw_only=True)
class OwnGraph:
    """For a model that is a graph of its own kind until a step imports it into MLIR."""

    # Its cuts are files of this format, and its steps' IR is text of that one.
    format: Format
    text_format: Format
    as_text: Callable[[Listener, bytes], bytes]
    # The pass that imports it, and the stock program that does.
    import_pass: str
    import_tool: str
    origins: Callable[[Program], Origins]
    # Whether a step on the imported MLIR must not even start, and why one has failed, if the graph
    # is to blame. The latter takes the last good program, its NodeTable and the Compiler.
    would_crash: Callable[[Step, Program], bool]
    explain_failure: Callable[[Any, Any, Any], str]


@dataclass(frozen=True)
class TorchRoute:
    """The way from the imported MLIR to torch-mlir's backend form, where a route to TOSA starts.

    `first` are passes of ours. `pipeline` is torch-mlir's, and so is `with_pins`, which follows it
    if dimensions are pinned.
    """

    pipeline: str
    first: tuple[PassSpec, ...] = ()
    with_pins: str = ""


def _none(_: object) -> list[Any]:
    return []


@dataclass(frozen=True, kw_only=True)
class Frontend:
    """The defaults suit a format whose reader gives MLIR."""

    formats: tuple[Format, ...]
    # MLIR in one of these input dialects is this front end's, whichever format it came in.
    dialects: tuple[str, ...] = ()

    # Its own passes, and the steps that follow the reading of the file.
    passes: tuple[PassSpec, ...] = ()
    import_steps: Callable[[Importing], list[Step]] = _none
    # The phase that starts by pinning dimensions, or None if its own steps do that.
    pins_in: str | None = "import"
    # Its reader needs the pins too, which are then options of the step that reads the model.
    reads_with_pins: bool = False
    # Further options of that step. A stock build has none.
    read_options: tuple[tuple[str, str], ...] = ()
    can_keep_weights_apart: bool = False
    # Sizes may clash even where all of its inputs are static.
    has_sizes_from_data: bool = False
    # Its TOSA has ops on types that the specification lacks.
    exceeds_tosa_types: bool = False
    # Its reader converts the model to MLIR, and so may be to blame for wrong numbers.
    reader_converts: bool = False
    # A pass of its own that would hide a bad index, so that the guards go before it.
    hides_bad_indices: str = ""
    # With none, it can take no route but IREE's own.
    route: TorchRoute | None = None
    graph: OwnGraph | None = None
    # Why a step has failed, if the model's ops are to blame. It takes the step, the last good
    # program and the Compiler.
    explain_failure: Callable[[Step, Any, Any], str] = lambda step, program, compiler: ""

    # What a check compares with, the best first, and what a measurement races.
    references: Callable[[Source], list[Framework]] = _none
    falls_back_on_vmvx: bool = True
    baseline: Framework | None = None
    # For a model that `takes` real inputs: their kind, and the texts or the files' paths.
    prepare_inputs: (
        Callable[[Listener, Source, Entry, str, Sequence[str]], dict[str, Array]] | None
    ) = None
    # For a language model: emits the Tokens for each prompt, with so many threads.
    generate: Callable[[Listener, Source, Sequence[Prompted], int], None] | None = None

    # Gives each node's ops a location of their own, in the MLIR that was read `with_marks`.
    mark_nodes: Callable[[Any, Source], None] = mlir_nodes.mark_nodes
    cutting: Cutting = MLIR_CUTTING
    # Runs a function in a file of imported MLIR in its framework, or else raises ModelError.
    interpreter: Callable[[Listener, Path, str, list[Array]], list[Array]] | None = None
