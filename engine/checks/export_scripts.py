"""Writes the scripts of an export folder, with the inputs and the outputs that they expect."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from passbench.engine.checks.cases import why_uninformative
from passbench.engine.checks.difference import slack_of
from passbench.engine.checks.expectations import Expectations
from passbench.engine.checks.tolerances import Allowance
from passbench.engine.checks.verdict import LOOSE, NOT_INDEPENDENT, looseness
from passbench.engine.generation.requests import LanguageBuild
from passbench.engine.kernels.kernel_times import flops_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.tool_arguments import call_flags, tool_argument
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import Entry, entry_as_data
from passbench.engine.model.tokenizers import TOKENIZER
from passbench.engine.pipeline.conversions import argument_types
from passbench.engine.pipeline.flags import target_of
from passbench.engine.storage import toolchains
from passbench.engine.trace.export import weights_beside
from passbench.engine.trace.results import Trace
from passbench.resources import GENERATING_SCRIPTS, MEASURING_SCRIPTS, RUN_SCRIPT

MODULE = "model.vmfb"
# Only the export of a language model has these.
GENERATOR_FILES = (TOKENIZER, *(script.name for script in GENERATING_SCRIPTS))
_THRESHOLDS = {f"float{bits}": f"--expected_f{bits}_threshold" for bits in (16, 32, 64)}


def write_call(trace: Trace, entry: Entry, task: ModuleCall, folder: Path) -> dict[str, Any]:
    """Writes the inputs. Returns the manifest's entries by which `run.py` makes the call."""
    weights = weights_beside(Path(MODULE)) if task.weights else None
    words = call_flags(replace(task, module=Path(MODULE), weights=weights))
    for number, argument in enumerate(task.arguments):
        np.save(folder / f"input{number}.npy", argument)
        words.append(f"--input={tool_argument(argument, folder, f'input{number}')}")
    return {
        "iree_version": toolchains.version_of(trace.recipe.compiler, "iree-base-compiler"),
        "target": trace.recipe.target,
        "arch": trace.recipe.arch,
        "driver": task.device,
        "stack_bytes": task.stack,
        **entry_as_data(entry),
        "converted_types": argument_types(trace.pipeline),
        "weights": weights.name if weights else None,
        "call_flags": [word for word in words if not word.startswith("--device=")],
        "has_profiler": target_of(trace.recipe).has_profiler,
        "flops": flops_of(trace),
    }


def write_runners(call: Mapping[str, Any], expected: Expectations | None, folder: Path) -> None:
    """`call` is what write_call gave. `run.sh` compares its outputs with those `expected`."""
    words = [f"--device={call['driver']}", *call["call_flags"]]
    if expected:
        words += _expectation_flags(expected, len(call["outputs"]))
    command = shlex.join(["iree-run-module", *words])
    (folder / "run.sh").write_text(f'#!/bin/sh\ncd "$(dirname "$0")" &&\n{command} "$@"\n', "utf-8")
    for script in (RUN_SCRIPT, *MEASURING_SCRIPTS):
        shutil.copy(script, folder)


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


def write_expected(
    expected: Expectations, entry: Entry, folder: Path, *, generated: bool
) -> dict[str, Any]:
    """Returns the manifest's entry. `generated` is whether the inputs are not the user's own."""
    limits = []
    caveats = []
    telling = 0
    names = {number: tensor.name for number, tensor in enumerate(entry.outputs)}
    for number, (array, allowance) in expected.outputs.items():
        allowed = _allowed_errors(array, allowance)
        np.save(folder / f"expected{number}.npy", array)
        np.save(folder / f"allowed{number}.npy", allowed)
        outliers = {"outliers": allowance.rare, "outlier_error": allowance.jump}
        limits.append({"output": number, "dtype": array.dtype.name, **outliers})
        name = names.pop(number, f"output {number}")
        if why := why_uninformative(entry, number, [array], generated):
            caveats.append(f"Not compared: {name} {why}.")
            continue
        telling += 1
        if (slack := slack_of(allowed.ravel(), allowance.scale.ravel())) > LOOSE:
            caveats.append(looseness(name, slack))
    caveats += [f"Not compared: {name} is random, or holds no numbers." for name in names.values()]
    if not expected.independent:
        caveats.append(NOT_INDEPENDENT)
    return {
        "reference": expected.reference,
        "outputs": limits,
        "conclusive": telling > 0,
        "caveats": caveats,
    }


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
