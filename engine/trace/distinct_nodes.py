"""Gives each node of a model a location of its own, where the model's do not tell them apart."""

from collections.abc import Iterable
from dataclasses import replace

from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import StepResult

# A layer with no location goes by the name of its op.
_OP_NAME = "linalg."


def with_distinct_nodes(model: Model, results: Iterable[StepResult]) -> Model:
    """`results` are of a build of it. It is the same object if it needs no marks."""
    nodes = next((result.nodes for result in results if result.nodes), ())
    locations = [node.location for node in nodes if node.location]
    if len(set(locations) - {"unknown"}) == len(locations):
        return model
    return replace(model, source=replace(model.source, with_marks=True))


def with_named_layers(model: Model, recipe: Recipe, pipeline: Pipeline, control: Control) -> Model:
    """A candidate finds its layer by the node's name, which must then reach the optimizer."""
    patterns = [pattern for pattern, _ in recipe.candidates]
    if not patterns or any(each.startswith(_OP_NAME) for each in patterns):
        return model
    reading = next(pipeline.walk())
    return with_distinct_nodes(model, execute(model, pipeline, control.quietly(), reading.id))
