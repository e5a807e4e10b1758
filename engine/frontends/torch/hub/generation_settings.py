"""Reads what a model's `generation_config.json` says, as `transformers` has loaded it."""

from dataclasses import fields
from typing import Any

import msgspec

from passbench.engine.errors import InputError
from passbench.resources.export.sampling import Settings, fault_in

_ONE_OR_MORE = ("eos_token_id", "forced_eos_token_id")
# Those that the sampler lacks, each with the value that turns it off.
_NOT_APPLIED = {
    "num_beams": 1,
    "guidance_scale": 1,
    "penalty_alpha": 0,
    "token_healing": False,
    "dola_layers": None,
    "max_time": None,
    "stop_strings": None,
    "top_h": None,
    "watermarking_config": None,
}


def settings_of(config: Any) -> Settings:
    """Raises InputError for a value that `transformers` would refuse when it generates."""
    given = {each.name: getattr(config, each.name, None) for each in fields(Settings)}
    given = {name: value for name, value in given.items() if value is not None}
    for name in _ONE_OR_MORE:
        if isinstance(given.get(name), int):
            given[name] = [given[name]]
    try:
        settings = msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its generation_config.json is wrong: {error}.") from error
    penalty = min(settings.repetition_penalty, settings.encoder_repetition_penalty)
    # `transformers` takes a top-p of 0, and a top-k of -1 in a model that does not sample.
    if fault := fault_in(settings.temperature, None, None, penalty, seed=0):
        raise InputError(f"its generation_config.json is wrong. {fault}")
    return settings if settings.temperature else settings.overridden(temperature=0)


def settings_not_applied(config: Any) -> tuple[str, ...]:
    pairs = _NOT_APPLIED.items()
    return tuple(name for name, off in pairs if getattr(config, name, None) not in (None, off))
