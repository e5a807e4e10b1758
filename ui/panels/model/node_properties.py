"""The selected node's attributes and weights."""

import html
from collections.abc import Iterator

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QTextBrowser

from passbench.app.session.nodes import Nodes
from passbench.app.session.observers import follow
from passbench.engine.model.graph import Node, printable
from passbench.engine.model.weights import Weight
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import counted, file_size, short_type
from passbench.ui.widgets.theme import current_theme

_MOST_NODES = 12
_MOST_WEIGHTS = 24
_INDENT = "&nbsp;&nbsp;"


class NodeProperties(QTextBrowser):
    def __init__(self, nodes: Nodes) -> None:
        super().__init__()
        self._nodes = nodes
        having(self, accessibleName="The node's attributes and weights")
        self.setPlaceholderText("Select a node for its attributes and weights.")
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setTabChangesFocus(True)
        follow(self.restyle, nodes.selected.changed, nodes.graph.changed)

    def restyle(self) -> None:
        graph = self._nodes.graph.value
        names = set(self._nodes.selected.value)
        chosen = [node for node in graph.nodes if node.name in names] if graph else []
        parts = ["<br>".join(_lines_of(node)) for node in chosen[:_MOST_NODES]]
        if rest := chosen[_MOST_NODES:]:
            parts.append(_muted(f"and {counted(len(rest), 'more node')}"))
        self.setHtml("".join(f"<p>{part}</p>" for part in parts))


def _lines_of(node: Node) -> Iterator[str]:
    yield f"<b>{_text(node.op)}</b> {_muted(node.name)}"
    for name, value in node.attributes:
        yield f"{_muted(name)} {_text(value)}"
    for weight in node.weights[:_MOST_WEIGHTS]:
        yield from _lines_of_weight(weight)
    if rest := node.weights[_MOST_WEIGHTS:]:
        yield _muted(f"and {counted(len(rest), 'more weight')}")
    if not node.attributes and not node.weights:
        yield _muted("No attributes or weights")


def _lines_of_weight(weight: Weight) -> Iterator[str]:
    size = file_size(weight.bytes) if weight.bytes else ""
    shown = f"= {weight.values}" if weight.values else size
    yield f"<b>{_text(weight.name)}</b>"
    yield f"{_INDENT}{_text(short_type(weight.type))} {_text(shown)}"
    if weight.figures:
        yield f"{_INDENT}<small>{_muted(str(weight.figures))}</small>"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _muted(text: str) -> str:
    return f'<span style="color:{current_theme().muted.name()}">{_text(text)}</span>'
