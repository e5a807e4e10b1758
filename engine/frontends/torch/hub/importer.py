"""Imports a model's folder: its function `main`, and for a language model those that generate."""

from dataclasses import replace
from typing import Any

from passbench.engine.errors import InputError, StorageError
from passbench.engine.frontends.torch.hub.examples import KINDS
from passbench.engine.frontends.torch.hub.exporting import export_main
from passbench.engine.frontends.torch.hub.language import export_language, is_causal
from passbench.engine.frontends.torch.hub.loading import load_model, read_settings
from passbench.engine.frontends.torch.hub.rope import make_stateless
from passbench.engine.frontends.torch.importer import import_programs
from passbench.engine.frontends.torch.imports import Imported
from passbench.engine.jobs.control import Listener, Progress
from passbench.engine.model.language import CANNOT_GENERATE, cannot_generate, not_a_language_model
from passbench.engine.model.model import Entry, Source, TensorSpec
from passbench.engine.model.size_ranges import SizeRange

_NARROW = {"float16": "f16", "bfloat16": "bf16"}


def import_folder(source: Source, emit: Listener = lambda _: None) -> Imported:
    emit(Progress("Loading the weights"))
    model, notes = load_model(source)
    if source.only_generates and not is_causal(model):
        raise not_a_language_model(source.name)
    make_stateless(model)
    programs = {}
    main = None
    if not source.only_generates:
        emit(Progress("Exporting with PyTorch"))
        main = export_main(model, source)
        programs["main"] = main.program
    language = None
    if is_causal(model):
        emit(Progress("Exporting the functions that generate"))
        try:
            generating, language = export_language(model, source)
            programs |= generating
        except StorageError:
            raise
        except InputError as error:
            notes.append(f"{CANNOT_GENERATE}{error}")
            if not main:
                raise cannot_generate(source.name, notes[-1]) from error
    emit(Progress("Translating to MLIR"))
    names = main.names if main else {}
    imported = import_programs(programs, source.name, names, apart=language is not None)
    wrong_at_one = main.wrong_at_one if main else set()
    settings = read_settings(source)
    contents = replace(
        imported.contents,
        entries=tuple(_without_ones(e, wrong_at_one) for e in imported.contents.entries),
        notes=(*imported.contents.notes, *notes),
        stored_as=_NARROW.get(str(settings.get("dtype") or settings.get("torch_dtype")), ""),
        language=language,
        takes=KINDS[model.main_input_name],
        labels=_labels_of(model),
    )
    return replace(imported, contents=contents)


def _without_ones(entry: Entry, dimensions: set[str]) -> Entry:
    """The module then refuses a size of 1 for those."""

    def narrowed(tensor: TensorSpec) -> TensorSpec:
        ranges = dict(tensor.ranges)
        for axis, name in enumerate(tensor.shape or ()):
            if name in dimensions:
                sizes = ranges.get(axis, SizeRange())
                ranges[axis] = replace(sizes, least=sizes.nearest(2))
        return replace(tensor, ranges=tuple(ranges.items()))

    return replace(entry, inputs=tuple(map(narrowed, entry.inputs)))


def _labels_of(model: Any) -> tuple[str, ...]:
    """Every configuration has some, whether or not its model classifies."""
    labels = model.config.id2label if "Classification" in type(model).__name__ else {}
    return tuple(str(labels.get(number, number)) for number in range(len(labels)))
