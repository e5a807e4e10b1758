"""Imports a model's folder: its function `main`, and for a language model those that generate."""

from dataclasses import replace
from typing import Any

from passbench.engine.errors import first_line
from passbench.engine.frontends.torch.hub.exporting import KINDS, export_main
from passbench.engine.frontends.torch.hub.language import export_language, is_causal
from passbench.engine.frontends.torch.hub.loading import load_model, read_settings
from passbench.engine.frontends.torch.importer import import_programs
from passbench.engine.frontends.torch.imports import Imported
from passbench.engine.model.language import CANNOT_GENERATE
from passbench.engine.model.model import Source

_NARROW = {"float16": "f16", "bfloat16": "bf16"}


def import_folder(source: Source) -> Imported:
    model, missing = load_model(source)
    main, names = export_main(model, source)
    programs, language, notes = {"main": main}, None, []
    if missing:
        notes.append(
            f"The folder lacks {len(missing)} weights, such as {missing[0]}. They are random."
        )
    if is_causal(model):
        try:
            generating, language = export_language(model, source)
            programs |= generating
        except Exception as error:  # The model's code and the export fail in many ways.
            notes.append(f"{CANNOT_GENERATE}{first_line(error)[:300]}")
    imported = import_programs(programs, source.name, names, apart=language is not None)
    settings = read_settings(source)
    contents = replace(
        imported.contents,
        notes=(*imported.contents.notes, *notes),
        stored_as=_NARROW.get(str(settings.get("dtype") or settings.get("torch_dtype")), ""),
        language=language,
        takes=KINDS[model.main_input_name],
        labels=_labels_of(model),
    )
    return replace(imported, contents=contents)


def _labels_of(model: Any) -> tuple[str, ...]:
    """Every configuration has some, whether or not its model classifies."""
    labels = model.config.id2label if "Classification" in type(model).__name__ else {}
    return tuple(str(labels.get(number, number)) for number in range(len(labels)))
