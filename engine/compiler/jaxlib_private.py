"""Every private name of jaxlib's that Passbench uses. They are why its version is pinned."""

from typing import Any

from jaxlib.mlir._mlir_libs import _jax_mlir_ext


def register_core_dialects(registry: Any) -> None:
    """Add MLIR's own dialects, such as func, for which jaxlib has no public function."""
    _jax_mlir_ext.register_dialects(registry)
