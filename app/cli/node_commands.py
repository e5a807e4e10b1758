"""The command that lists a model's source nodes, and follows one through the pipeline."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import AsJson, ModelPath, command
from passbench.app.cli.terminal import reporting, say, show_table
from passbench.engine.blame.cutter import source_graph
from passbench.engine.model.graph import Node, printable
from passbench.engine.trace.origins import nodes_of_kernels, steps_of_nodes


@command
@with_options
def nodes(
    model: ModelPath,
    options: Options,
    name: Annotated[
        str | None,
        typer.Option(
            "--node", metavar="NAME", help="Only this one, with its weights, passes and kernels."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the layers of the model's source."""
    with reporting("reading", options.timeout) as control:
        opened, recipe = options.open(model, control)
        found = source_graph(opened, opened.entry(options.entry).name, control).nodes
    if name is None:
        if as_json:
            typer.echo(json.dumps({"nodes": [_as_data(node) for node in found]}, indent=1))
        else:
            _show(found)
        return
    node = next((each for each in found if each.name == name), None)
    if node is None:
        raise engine.InputError(f"{opened.name} has no node called '{name}'.")
    with reporting("compiling", options.timeout) as control:
        built = engine.build(opened, recipe, control, until=options.until)
        steps = steps_of_nodes(built, control).get(name, [])
        kernels = [k for k, names in nodes_of_kernels(built, control).items() if name in names]
    if built.failure:
        say(f"note: The build fails in {built.failure.step}, so the lists end there.")
    passes = list(dict.fromkeys(change.step for change in steps))
    if as_json:
        row = _as_data(node) | {"passes": passes, "kernels": kernels}
        typer.echo(json.dumps({"nodes": [row]}, indent=1))
        return
    _show((node,))
    lists = {
        "Attributes": [printable(f"{key} = {value}") for key, value in node.attributes],
        "Weights": [printable(f"{weight.name}: {weight}") for weight in node.weights],
        "Passes that change it": passes,
        "Its kernels": kernels,
    }
    for title, lines in lists.items():
        typer.echo("\n  ".join([f"\n{title}", *(lines or ["none"])]))


def _as_data(node: Node) -> dict[str, Any]:
    return {
        "name": node.name,
        "op": node.op,
        "type": node.type or None,
        "file": node.file or None,
        "line": node.line if node.file else None,
        "inputs": node.inputs,
        "outputs": node.outputs,
        "attributes": dict(node.attributes),
        "weights": [asdict(weight) for weight in node.weights],
    }


def _show(found: tuple[Node, ...]) -> None:
    header = ["Node", "Op", "Result"]
    if any(node.file for node in found):
        header.append("Source")
    rows = [(node.name, node.op, node.type, node.place)[: len(header)] for node in found]
    show_table(header, [[*map(printable, row)] for row in rows], justify="left")
