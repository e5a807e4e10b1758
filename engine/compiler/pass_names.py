"""Tells the names of real passes from others. For workers."""

from collections.abc import Sequence

from passbench.engine.compiler.guests import guest_with
from passbench.engine.compiler.iree_passes import is_registered
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener


def unregistered_among(emit: Listener, names: Sequence[str]) -> list[str]:
    """Those that neither IREE nor another wheel has. No pass is run."""
    compiler = Compiler()
    compiler.register_amdgpu_passes()
    return [n for n in names if not is_registered(n, compiler) and not guest_with(n, compiler)]
