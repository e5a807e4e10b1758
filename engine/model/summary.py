"""What a model is, in a few lines."""

from collections.abc import Sequence

from passbench.engine.model.graph import first_few, printable
from passbench.engine.model.model import Model, TensorSpec

_MOST_TENSORS = 3
_MOST_FUNCTIONS = 8


def summary_of(model: Model) -> list[tuple[str, str]]:
    """Pairs of a label and a text. A label that would repeat is empty."""
    contents = model.contents
    opset = f", opset {contents.opset}" if contents.opset else ""
    facts = [("Format", f"{model.format}{opset}")]
    if contents.weight_bytes:
        facts.append(("Weights", f"{contents.weight_bytes:,} bytes"))
    names = [entry.name for entry in model.entries]
    if len(names) > 1:
        facts.append(("Functions", first_few(names, _MOST_FUNCTIONS)))
    if names:
        entry = model.entry("main" if "main" in names else names[0])
        of_entry = f" of {entry.name}" if len(names) > 1 else ""
        facts += _tensors(f"Inputs{of_entry}", entry.inputs)
        facts += _tensors(f"Outputs{of_entry}", entry.outputs)
    return [(printable(label), printable(text)) for label, text in facts]


def _tensors(label: str, tensors: Sequence[TensorSpec]) -> list[tuple[str, str]]:
    texts = [f"{tensor.name}: {tensor}" for tensor in tensors]
    if len(texts) > _MOST_TENSORS + 1:
        texts[_MOST_TENSORS:] = [f"and {len(texts) - _MOST_TENSORS} more"]
    return [("" if number else label, text) for number, text in enumerate(texts)]
