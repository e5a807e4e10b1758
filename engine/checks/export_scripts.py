"""Writes the scripts of an export folder, with the inputs and the outputs that they expect."""

import shlex
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from passbench.engine.checks.expectations import Expectations
from passbench.engine.checks.tolerances import Allowance
from passbench.engine.generation.requests import LanguageBuild
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.tool_arguments import call_flags, tool_argument
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.tokenizers import TOKENIZER
from passbench.engine.trace.export import weights_beside
from passbench.engine.trace.results import Trace
from passbench.resources import GENERATING_SCRIPTS, RUN_SCRIPT

MODULE = "model.vmfb"
# Only the export of a language model has these.
GENERATOR_FILES = (TOKENIZER, *(script.name for script in GENERATING_SCRIPTS))
_THRESHOLDS = {f"float{bits}": f"--expected_f{bits}_threshold" for bits in (16, 32, 64)}


def write_runners(
    task: ModuleCall, results: int, expected: Expectations | None, folder: Path
) -> None:
    module = Path(MODULE)
    words = call_flags(
        replace(task, module=module, weights=task.weights and weights_beside(module))
    )
    for number, argument in enumerate(task.arguments):
        np.save(folder / f"input{number}.npy", argument)
        words.append(f"--input={tool_argument(argument, folder, f'input{number}')}")
    if expected:
        words += _expectation_flags(expected, results)
    command = shlex.join(["iree-run-module", *words])
    (folder / "run.sh").write_text(f'#!/bin/sh\ncd "$(dirname "$0")" &&\n{command} "$@"\n', "utf-8")
    shutil.copy(RUN_SCRIPT, folder / "run.py")


def write_generator(trace: Trace, folder: Path) -> dict[str, Any] | None:
    """Returns the manifest's entry. Only a language model with a tokenizer gets the script."""
    if not (language := trace.model.contents.language):
        return None
    prompting = language.prompting
    if tokenizer := prompting.tokenizer:
        (folder / TOKENIZER).write_text(tokenizer.as_json(trace.model.source.folder), "utf-8")
        for script in GENERATING_SCRIPTS:
            shutil.copy(script, folder)
    return {
        "context": LanguageBuild.of(trace, None, None).context,
        "stop_tokens": language.settings.eos_token_id,
        "chat": prompting.around,
        "chat_template": asdict(prompting.chat) if prompting.chat else None,
        "splits_special_tokens": bool(tokenizer and tokenizer.splits_special_tokens),
        "settings": asdict(language.settings),
        "refill_at": language.refill_at,
    }


def write_expected(expected: Expectations, folder: Path) -> dict[str, Any]:
    """Returns the manifest's entry."""
    limits = []
    for number, (array, allowance) in expected.outputs.items():
        np.save(folder / f"expected{number}.npy", array)
        np.save(folder / f"allowed{number}.npy", _allowed_errors(array, allowance))
        outliers = {"outliers": allowance.rare, "outlier_error": allowance.jump}
        limits.append({"output": number, "dtype": array.dtype.name, **outliers})
    return {"reference": expected.reference, "outputs": limits}


def _allowed_errors(array: Array, allowance: Allowance) -> Array:
    sizes = np.abs(widened(array))
    return np.asarray(allowance.atol + allowance.rtol * np.where(np.isfinite(sizes), sizes, 0))


def _expectation_flags(expected: Expectations, results: int) -> list[str]:
    """iree-run-module has one tolerance for each type of float, and none for other types."""
    words, thresholds = [], dict.fromkeys(_THRESHOLDS, 0.0)
    for number in range(results):
        array, allowance = expected.outputs.get(number, (None, None))
        if array is None or allowance is None or array.dtype.name not in _THRESHOLDS:
            words.append("--expected_output=(ignored)")
            continue
        words.append(f"--expected_output=@expected{number}.npy")
        largest = max(float(_allowed_errors(array, allowance).max(initial=0)), allowance.jump)
        thresholds[array.dtype.name] = max(thresholds[array.dtype.name], largest)
    if not any(word.endswith(".npy") for word in words):
        return []
    return words + [
        f"{_THRESHOLDS[name]}={value:.3g}" for name, value in thresholds.items() if value
    ]
