"""Takes a translated kernel to its target's code, for the user to read."""

import re
from dataclasses import replace
from pathlib import Path

from passbench.engine.compiler import iree_passes
from passbench.engine.compiler.diagnostics import Findings, Listing
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import SERIALIZATION, TRANSLATION, Step
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.registry import TARGETS

# By the end of the file's name, in the order in which they come about.
_LISTINGS = {
    ".codegen.ll": "LLVM IR",
    ".optimized.ll": "LLVM IR, optimized",
    **dict(target.listing for target in TARGETS.values()),
}
# After the kernel come IREE's library of helpers, and debugging sections. They are most of a file.
_BOILERPLATE = re.compile(r"\t\.section\t(?:\.debug|\.text\.iree_hal_executable_library_query)")
_DEBUG_LINES = re.compile(
    r"^(?:\t\.(?:loc|file|cfi_\w+)\b.*|\.Ltmp\d+:|!\d+ = .*)\n|, !dbg !\d+", re.M
)


def generate_code(step: Step, program: Program, compiler: Compiler) -> Program:
    """A copy is serialized, since that leaves nothing of the IR but bytes."""
    # Only the translation pass tells the context how a GPU's dialect becomes LLVM IR.
    empty = MlirProgram(compiler.parse(b"module {}", "-"))
    iree_passes.run_pass(replace(step, name=TRANSLATION), empty, compiler)
    with scratch_folder() as folder:
        options = (("dump-intermediates-path", folder), ("dump-binaries-path", folder))
        serializing = replace(step, name=SERIALIZATION, options=options)
        iree_passes.run_pass(serializing, as_mlir(program).copy(), compiler)
        listings = tuple(
            _listing(title, file)
            for ending, title in _LISTINGS.items()
            for file in sorted(Path(folder).glob(f"*{ending}"))
        )
    compiler.findings = Findings(listings=listings)
    return program


def _listing(title: str, file: Path) -> Listing:
    code = _BOILERPLATE.split(file.read_text("utf-8"), maxsplit=1)[0]
    return Listing(title, Cache.default().put_text(_DEBUG_LINES.sub("", code)), file.suffix)
