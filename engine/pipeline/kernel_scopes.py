"""Which kernels an edit of a code generation pass is for. The start of its step's id says so."""

import re
from collections.abc import Iterable
from dataclasses import replace

from passbench.engine.pipeline.recipe import Edit

_ONE, _KIND = "kernel/", "kernels/"
# As in `#iree_cpu.pipeline<DoubleTilingExpert>`, or in `#iree_codegen.no_pipeline`.
_PIPELINE = re.compile(r"translation_info<pipeline = (?:#\w+\.(?:\w+<(?=\w))?)?(\w+)")


def scope_of_kernel(name: str) -> str:
    return _ONE + name


def scope_of_kind(kind: str) -> str:
    return _KIND + kind


def kind_of(configured: str) -> str:
    """The name of the pipeline that IREE has chosen for a kernel. A kind shares its passes."""
    found = _PIPELINE.search(configured)
    return found[1] if found else "Default"


def scope_of(id: str) -> str:
    """That of a kernel's step or place, and nothing for any other."""
    return "/".join(id.split("/")[:2]) if id.startswith((_ONE, _KIND)) else ""


def edits_in(edits: Iterable[Edit], scope: str) -> tuple[Edit, ...]:
    return tuple(edit for edit in edits if scope_of(edit.step) == scope)


def scope_in_force(edits: Iterable[Edit], name: str, kind: str) -> str:
    """A kernel with edits of its own goes by those alone, and any other by those of its kind."""
    used = {scope_of(edit.step) for edit in edits}
    own, shared = scope_of_kernel(name), scope_of_kind(kind)
    return shared if shared in used and own not in used else own


def moved_to_scope(edits: tuple[Edit, ...], old: str, new: str) -> tuple[Edit, ...]:
    """They take the place of any that `new` has."""

    def moved(id: str) -> str:
        return new + id.removeprefix(old) if scope_of(id) == old else id

    if not edits_in(edits, old):
        return edits
    return tuple(
        replace(edit, step=moved(edit.step), after=moved(edit.after), repeat=moved(edit.repeat))
        for edit in edits
        if scope_of(edit.step) != new
    )
