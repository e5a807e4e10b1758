"""One kernel on its way to machine code: its IR after each pass that changes it, then its code."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from passbench.engine.compiler.diagnostics import Listing
from passbench.engine.kernels.assembly import SUFFIXES, CodeNotes, notes_on
from passbench.engine.kernels.listing import Kernel
from passbench.engine.storage.cache import Cache
from passbench.engine.trace.results import State, Trace


@dataclass(frozen=True)
class KernelStage:
    """`text` is a file in the cache. A `listing` has no diff with the stage before it.

    `before` is the same IR as the stage before it has, if that prints it in another way. A
    listing's is the code that the kernel has without its edits. Assembly has `notes`. One that
    `is_a_pass` is the IR after that pass.
    """

    title: str
    text: Path
    suffix: str = ".mlir"
    listing: bool = False
    before: Path | None = None
    notes: CodeNotes | None = None
    is_a_pass: bool = False


def stages_of(kernel: Kernel, trace: Trace, unedited: Trace | None = None) -> list[KernelStage]:
    """The traces are the kernel's own. If it has failed, the last stage has the errors."""
    earlier = {each.title: each.text for each in unedited.results[-1].listings} if unedited else {}
    cache = Cache.default()
    texts = {"Source": kernel.original, "Edited": kernel.source, "Configured": kernel.configured}
    first = [KernelStage(title, cache.put_text(text)) for title, text in texts.items()]
    stages = [first[0], *(b for a, b in pairwise(first) if b.text != a.text)]
    for result in trace.results[1:]:
        if result.state is State.CHANGED and result.after:
            name = trace.pipeline.step(result.step).name
            stages.append(KernelStage(name, result.after, before=result.before, is_a_pass=True))
        stages += [_listing(each, earlier.get(each.title)) for each in result.listings]
    if failure := trace.failure:
        errors = (f"error: {d.message}" for d in failure.diagnostics if d.severity == "error")
        stages.append(KernelStage("Errors", cache.put_text("\n".join(errors)), ".txt", True))
    return stages


def _listing(listing: Listing, before: Path | None) -> KernelStage:
    notes = notes_on(listing.text.read_text("utf-8")) if listing.suffix in SUFFIXES else None
    before = None if before == listing.text else before
    return KernelStage(listing.title, listing.text, listing.suffix, True, before, notes)
