"""The inputs that a command is given: arrays, or real ones that the model has to prepare."""

import functools
import re
from dataclasses import replace
from pathlib import Path

from passbench.engine import Control, InputError
from passbench.engine.jobs.control import Note
from passbench.engine.model.arrays import Array, load_arrays
from passbench.engine.model.model import Model
from passbench.engine.model.pictures import LAYOUTS, NORMALIZATIONS, PictureForm, picture_input
from passbench.engine.runs.real_inputs import PICTURE, TEXT, given_in, kind_of, prepared_inputs


class GivenInputs:
    def __init__(self, files: list[Path], texts: list[str], form: str) -> None:
        if files and texts:
            raise InputError("Give --text or --inputs, not both.")
        self.kind = TEXT if texts else kind_of(files)
        self._files, self._texts, self._form = files, texts, form

    @functools.cached_property
    def arrays(self) -> dict[str, Array] | None:
        return load_arrays(self._files) if self._files and not self.kind else None

    def prepare(
        self, model: Model, function: str | None, dims: dict[str, int], control: Control
    ) -> None:
        has_form = self.kind == PICTURE and not model.contents.takes
        if self._form and not has_form:
            raise InputError(
                "--picture is for a picture, and a model with no processor of its own."
            )
        if not self.kind:
            return
        entry, form = model.entry(function), None
        if has_form:
            form = _with_words(PictureForm.guessed_for(picture_input(entry), dims), self._form)
            control.emit(Note(f"The picture is prepared as {form}. --picture changes that."))
        given = self._texts or given_in(self._files)
        self.arrays = prepared_inputs(model, entry, self.kind, given, form, control)


def _with_words(form: PictureForm, text: str) -> PictureForm:
    for word in filter(None, (each.strip() for each in text.lower().split(","))):
        if size := re.fullmatch(r"([0-9]{1,9})x([0-9]{1,9})", word):
            form = replace(form, width=int(size[1]), height=int(size[2]))
        elif word in LAYOUTS:
            form = replace(form, layout=word)
        elif word in NORMALIZATIONS:
            form = replace(form, normalization=word)
        else:
            raise InputError(
                f"--picture takes WIDTHxHEIGHT, a layout ({', '.join(LAYOUTS)}) and a "
                f"normalization ({', '.join(NORMALIZATIONS)}), not '{word}'."
            )
    return form
