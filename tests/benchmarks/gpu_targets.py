"""Whether each real model compiles for each kind of GPU, and keeps its launches within the limits.

python -m tests.benchmarks.gpu_targets [--on COLUMN]... [--format FORMAT]... [--tenfold] [NAME ...]

A cell has the most workgroups on any axis of a launch. `--tenfold` takes ten times the batch, or
else ten times the length. A model whose file fixes both keeps its size, and has a star.
The status is 1 if a build fails, needs a retry, or exceeds a limit.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from passbench.engine import Control, PassbenchError, Recipe, build, close_workers, open_model
from passbench.engine.generation.requests import CACHE_STEP
from passbench.engine.jobs.control import Note
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.benchmarks import real_models
from tests.launches import launches_of
from tests.models import networks
from tests.models.hub import SMOL
from tests.reference import floats

COLUMNS = {
    "cuda": ("cuda", "sm_80"),
    "hip": ("hip", "gfx1100"),
    "vulkan": ("vulkan", "rdna3"),
    "portable": ("vulkan", PORTABLE_VULKAN),
    "metal": ("metal", ""),
}
PROMPT = 512
_SECONDS = 1800


@dataclass(frozen=True)
class Subject:
    """`usual` are the shapes of the inputs at the usual size.

    They are `declared` so, where the function that is launched is not the model's own.
    """

    format: str
    source: object
    usual: list
    edits: tuple = ()
    declared: tuple = ()


def lstm():
    import torch

    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = torch.nn.LSTM(40, 128, num_layers=2, batch_first=True)
            self.head = torch.nn.Linear(128, 29)

        def forward(self, x):
            return self.head(self.lstm(x)[0]).log_softmax(-1)

    return Recurrent().eval(), floats(1, 50, 40)


def of_a_network(make, folder, scale):
    network = make(folder, batch=scale)
    # Those that take no batch have kept their size.
    usual = [(max(each.shape[0] // scale, 1), *each.shape[1:]) for each in network.arrays]
    return [Subject(format, file, usual) for format, file in network.files.items()]


def of_an_onnx_file(make, folder, scale):
    path, inputs = make(folder)
    return [Subject("onnx", path, [each.shape for each in inputs.values()])]


def smollm2(folder, scale):
    context = Edit(CACHE_STEP, options=(("context", str(max(2048, PROMPT * scale))),))
    # Its inputs are the tokens and their mask. A prompt has no batch.
    declared = ((1, "length"),) * 2
    return [Subject("hf", SMOL, [(1, PROMPT)] * 2, edits=(context,), declared=declared)]


_NETWORKS = networks.NETWORKS | {"lstm": partial(networks.from_pytorch, lstm)}
MODELS = {
    **{name: partial(of_a_network, make) for name, make in _NETWORKS.items()},
    **{f"onnx-{name}": partial(of_an_onnx_file, make) for name, make in real_models.MODELS.items()},
    "smollm2": smollm2,
}


def scaled(declared, usual, scale):
    """The first dynamic axis grows. A static one is as the file has it."""
    dynamic = [axis for axis, size in enumerate(declared) if not isinstance(size, int)]
    shape = [usual[axis] if axis in dynamic else size for axis, size in enumerate(declared)]
    for axis in dynamic[:1]:
        shape[axis] *= scale
    return tuple(shape)


def cell(model, shapes, recipe):
    """Its text, and what is wrong if anything is."""
    notes = []
    control = Control(
        lambda event: isinstance(event, Note) and notes.append(event.text), timeout=_SECONDS
    )
    try:
        trace = build(model, recipe, control)
        trace.compiled_module()
    except PassbenchError as error:
        if "-bit storage" in str(error):
            return "lacks a type", ""
        return "FAILS", str(error)
    finally:
        close_workers()
    if trace.recipe != recipe:
        return "RETRIED", " ".join(notes)
    launches = launches_of(trace, shapes)
    if past := [each for each in launches if not each.fits(recipe.target)]:
        return "TOO MANY", f"{len(past)} launches, such as {past[0]}"
    counts = [count for each in launches for count in each.workgroups]
    unknown = " or more" if None in counts else ""
    return f"{max(filter(None, counts)):,}{unknown}", ""


def row(name, subject, columns, scale):
    """It prints the row, and gives its faults."""
    model = open_model(subject.source)
    declared = subject.declared or [tensor.shape for tensor in model.entries[0].inputs]
    shapes = [scaled(*each, scale) for each in zip(declared, subject.usual, strict=True)]
    star = "*" if scale > 1 and shapes == subject.usual else ""
    title = f"{name} ({subject.format}){star}"
    cells = {
        column: cell(model, shapes, Recipe(*COLUMNS[column], edits=subject.edits))
        for column in columns
    }
    print(f"| {title} | {' | '.join(text for text, _ in cells.values())} |", flush=True)
    faults = [f"{title}, {column}: {fault}" for column, (_, fault) in cells.items() if fault]
    for fault in faults:
        print(fault, file=sys.stderr)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--on", action="append", choices=COLUMNS)
    parser.add_argument("--format", action="append", help="Only the files of this format")
    parser.add_argument("--tenfold", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - MODELS.keys():
        parser.error(f"No model is called {', '.join(sorted(unknown))}.")
    columns = arguments.on or list(COLUMNS)
    scale = 10 if arguments.tenfold else 1
    print(f"| Model | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    faults = []
    for name in arguments.names or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            for subject in MODELS[name](Path(folder), scale):
                if not arguments.format or subject.format in arguments.format:
                    faults += row(name, subject, columns, scale)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
