"""Tells whether a PyTorch program was exported in training mode."""

from typing import Any

from passbench.engine.compiler.torch_private import OpOverload, argument_names
from passbench.engine.model.model import TRAINING_MODE


def training_note(program: Any) -> str | None:
    """Call it before decompositions, which turn these ops into others."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            if isinstance(node.target, OpOverload) and (sign := _training_sign(node)):
                return (
                    f"{TRAINING_MODE}: {node.target.overloadpacket} has "
                    f"{sign}. Call model.eval() before torch.export.export."
                )
    return None


def _training_sign(node: Any) -> str | None:
    """The argument that makes the op behave as it does only in training."""
    given = dict(zip(argument_names(node.target), node.args, strict=False)) | node.kwargs
    if given.get("dropout_p"):
        return f"dropout_p={given['dropout_p']}"
    mode = next(
        (name for name in ("train", "training", "use_input_stats") if given.get(name)), None
    )
    if mode is None or given.get("p") == 0 or given.get("dropout") == 0:
        return None
    # A norm that keeps no running statistics uses those of its input in either mode.
    if "norm" in node.target.name() and given.get("running_mean") is None:
        return None
    return f"{mode}=True"
