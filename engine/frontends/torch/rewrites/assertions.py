"""Ops that give no result, and only raise or print."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import edits


@edits("_assert_async _linalg_check_errors _print", lambda call: not call.results)
def drop_side_effect(op: Any, call: Call) -> None:
    """Drop a check of a tensor's values, or a print, which a compiled module cannot make."""
    op.erase()
