"""Which source nodes the lines of an ONNX graph's text come from. For workers."""

import json
import re

import onnx

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.compiler.program import Program
from passbench.engine.frontends.onnx.conventions import SOURCES
from passbench.engine.frontends.onnx.program import as_onnx, nodes_in

# A node in ONNX's text: its name, if any, and its first output.
_ONNX_NODE = re.compile(r'\s*(?:\[(?:"[^"]*"|[^\]]*)\] )?(?:"([^"]*)"|([^\s,"]+))(?:,[^=]*)? = ')


def source_names(node: onnx.NodeProto) -> tuple[str, ...]:
    """The nodes in the model's file that this one stands for."""
    recorded = next((entry.value for entry in node.metadata_props if entry.key == SOURCES), "")
    return tuple(json.loads(recorded)) if recorded else (node.name or _first_output(node),)


def _first_output(node: onnx.NodeProto) -> str:
    return next(filter(None, node.output), "")


def origins_of(program: Program) -> Origins:
    names = {}
    for node in nodes_in(as_onnx(program).model):
        names[_first_output(node)] = source_names(node)
    found = enumerate(map(_ONNX_NODE.match, program.text().split("\n")))
    outputs = ((number, match[1] or match[2]) for number, match in found if match)
    return Origins({number: names[name] for number, name in outputs if name in names}, {})
