"""One kernel on its way to machine code: its IR after each pass that changes it, then its code."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.listing import Kernel
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.leftovers import scratch_folder

_HEADER = re.compile(r"^// -----// IR Dump After .*?( Failed)?: ([\w-]+).* //----- //\n", re.M)
# These passes leave nothing but bytes.
_SERIALIZING = "iree-hal-serialize"
# By the end of the file's name, in the order in which they come about.
_LISTINGS = {
    ".codegen.ll": "LLVM IR",
    ".optimized.ll": "LLVM IR, optimized",
    ".s": "Assembly",
    ".rocmasm": "Assembly",
    ".ptx": "PTX",
    ".spirv.mlir": "SPIR-V",
    ".metal": "Metal",
}
_DEBUG_LINES = re.compile(
    r"^(?:\t\.(?:loc|file|cfi_\w+)\b.*|\.Ltmp\d+:|!\d+ = .*)\n|, !dbg !\d+", re.M
)


@dataclass(frozen=True)
class KernelStage:
    """`text` is a file in the cache. A `listing` has no diff with the stage before it."""

    title: str
    text: Path
    suffix: str = ".mlir"
    listing: bool = False


def stages_of(kernel: Kernel, flags: tuple[str, ...], control: Control) -> list[KernelStage]:
    """The kernel is compiled again, alone. If that fails, the last stage has the errors."""
    cache = Cache.default()
    texts = {"Source": kernel.original, "Edited": kernel.source, "Configured": kernel.configured}
    stages = [KernelStage(title, cache.put_text(text)) for title, text in texts.items()]
    with scratch_folder() as folder:
        arguments = (kernel.configured, flags, Path(folder), cache)
        stages += call(generate, *arguments, control=control, yields=True)
    changed = [stage for before, stage in pairwise(stages) if stage.text != before.text]
    return [stages[0], *changed]


def generate(
    emit: Listener, configured: str, flags: tuple[str, ...], folder: Path, cache: Cache
) -> list[KernelStage]:
    """A worker's task: the stages that follow the configured kernel."""
    source = folder / "kernel.mlir"
    # Nothing calls it here, so IREE would drop it if it were private.
    source.write_text(configured.replace(" private ", " public ", 1), "utf-8")
    done = run_iree_tool(
        "iree-compile",
        str(source),
        # The kernel is configured already, and a script would undo the user's tile sizes.
        *(flag for flag in flags if not flag.startswith(("--mlir-print", "--iree-codegen-tuning"))),
        "--compile-mode=hal-executable",
        f"--iree-hal-dump-executable-intermediates-to={folder}",
        f"--iree-hal-dump-executable-binaries-to={folder}",
        "--mlir-disable-threading",
        "--mlir-print-ir-after-all",
        "--mlir-print-ir-after-change",
        "--mlir-print-ir-module-scope",
        "--mlir-print-local-scope",
        f"-o={os.devnull}",
    )
    _, *parts = _HEADER.split(done.stderr)
    stages = [
        KernelStage(name, cache.put_text(text))
        for failed, name, dump in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        if not failed and not name.startswith(_SERIALIZING) and (text := _executable_in(dump))
    ]
    for ending, title in _LISTINGS.items():
        for file in sorted(folder.glob(f"*{ending}")):
            # The debugging sections come last, and are most of the file.
            code = file.read_text("utf-8").partition("\t.section\t.debug")[0]
            stages.append(
                KernelStage(title, cache.put_text(_DEBUG_LINES.sub("", code)), file.suffix, True)
            )
    if done.returncode:
        errors = "\n".join(re.findall(r"error: .*", done.stderr)) or "The compiler crashed."
        stages.append(KernelStage("Errors", cache.put_text(errors), ".txt", True))
    return stages


def _executable_in(dump: str) -> str:
    """Without the module around it, as the first stages have it."""
    found = re.search(r"^  hal\.executable .*?^  }\n", dump, re.M | re.S)
    text = re.sub(r"(?m)^  ", "", found[0]) if found else ""
    return text.replace(" public ", " private ", 1)
