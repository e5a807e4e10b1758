"""Prepares real inputs with a model's own tokenizer or processor. For workers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from passbench.engine.errors import InputError
from passbench.engine.frontends.media import read_picture, read_sound
from passbench.engine.frontends.torch.hub.loading import explained, read_settings
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry, Source

_PROCESSOR = "preprocessor_config.json"
_MESSAGE = "PASSBENCH-MESSAGE"
_SIDE, _RATE = 224, 16_000


def prepare(
    emit: Listener, source: Source, entry: Entry, kind: str, given: Sequence[str]
) -> dict[str, Array]:
    """`given` are texts, or the paths of pictures or sounds. Together they are a batch."""
    with explained(f"{source.name} cannot prepare a {kind}"):
        if kind == "text":
            arrays = _tokenized(source, given)
        elif kind == "picture":
            arrays = _of_pictures(source, [read_picture(Path(path)) for path in given])
        else:
            extractor = _loaded(transformers.AutoFeatureExtractor, source)
            sounds = [read_sound(Path(path), extractor.sampling_rate) for path in given]
            arrays = _of_sounds(extractor, sounds)
    start = read_settings(source).get("decoder_start_token_id") or 0
    arrays["decoder_input_ids"] = np.full((len(given), 1), start)
    if "input_ids" in arrays:
        arrays.setdefault("token_type_ids", np.zeros_like(arrays["input_ids"]))
    return {each.name: np.asarray(arrays[each.name], each.dtype) for each in entry.inputs}


def blank_input(model: Any, source: Source) -> Any:
    """A batch of one, in the shape that its processor gives."""
    name, config = model.main_input_name, model.config
    if name == "input_values":
        return torch.zeros(1, _RATE)
    if name == "pixel_values" and not (source.folder / _PROCESSOR).is_file():
        side = getattr(config, "image_size", _SIDE)
        sides = (side, side) if isinstance(side, int) else side
        return torch.zeros(1, getattr(config, "num_channels", 3), *sides)
    with explained(f"The processor of {source.name} does not load"):
        if name == "pixel_values":
            arrays = _of_pictures(source, [np.zeros((_SIDE, _SIDE, 3), np.uint8)])
        else:
            extractor = _loaded(transformers.AutoFeatureExtractor, source)
            arrays = _of_sounds(extractor, [np.zeros(extractor.sampling_rate, np.float32)])
    return torch.tensor(arrays[name])


def chat_of(source: Source) -> tuple[str, str] | None:
    """What the chat template puts before and after a user's first message."""
    if not (source.folder / "tokenizer_config.json").is_file():
        return None
    if not (tokenizer := _loaded(transformers.AutoTokenizer, source)).chat_template:
        return None
    messages = [{"role": "user", "content": _MESSAGE}]
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    before, found, after = text.partition(_MESSAGE)
    return (before, after) if found else None


def _tokenized(source: Source, texts: Sequence[str]) -> dict[str, Any]:
    if not any(
        Path(file).name.startswith(("tokenizer", "vocab", "spiece")) for file in source.files
    ):
        raise InputError(f"{source.name} has no tokenizer, so it takes only arrays.")
    tokenizer = _loaded(transformers.AutoTokenizer, source)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    arrays = dict(tokenizer(list(texts), padding=True, return_tensors="np"))
    settings = read_settings(source)
    limit = settings.get("max_position_embeddings") or settings.get("n_positions") or np.inf
    if (count := arrays["input_ids"].shape[1]) > (limit := min(limit, tokenizer.model_max_length)):
        raise InputError(f"The text has {count:,} tokens, and {source.name} takes {limit:,}.")
    if not count:
        raise InputError("The text is empty.")
    return arrays


def _of_pictures(source: Source, pictures: Sequence[Any]) -> dict[str, Any]:
    processor = _loaded(transformers.AutoImageProcessor, source)
    return dict(processor(list(pictures), return_tensors="np"))


def _of_sounds(extractor: Any, sounds: Sequence[Array]) -> dict[str, Any]:
    # One that cuts sounds into chunks pads to those.
    padding = "max_length" if hasattr(extractor, "chunk_length") else "longest"
    rate = extractor.sampling_rate
    return dict(extractor(list(sounds), sampling_rate=rate, padding=padding, return_tensors="np"))


def _loaded(kind: Any, source: Source) -> Any:
    return kind.from_pretrained(source.folder, trust_remote_code=source.trusted)
