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

_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_SIDE, _RATE = 224, 16_000
# A processor may drop this much from the end of a sound, where it does not fill a frame.
_FRAME_SECONDS = 0.05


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
            for path, sound in zip(given, sounds, strict=True):
                _check_that_all_is_heard(extractor, sound, Path(path), source)
            arrays = _of_sounds(extractor, sounds)
    start = read_settings(source).get("decoder_start_token_id") or 0
    arrays["decoder_input_ids"] = np.full((len(given), 1), start)
    if "input_ids" in arrays:
        arrays.setdefault("token_type_ids", np.zeros_like(arrays["input_ids"]))
    return {each.name: np.asarray(arrays[each.name], each.dtype) for each in entry.inputs}


def blank_picture(model: Any, source: Source) -> Any:
    """A batch of one, in the shape that its processor gives."""
    if not _has_processor(source):
        side = getattr(model.config, "image_size", _SIDE)
        sides = (side, side) if isinstance(side, int) else side
        return torch.zeros(1, getattr(model.config, "num_channels", 3), *sides)
    with explained(f"The processor of {source.name} does not load"):
        arrays = _of_pictures(source, [np.zeros((_SIDE, _SIDE, 3), np.uint8)])
    return torch.tensor(arrays["pixel_values"])


def prepared_noise(main_input: str, source: Source, seconds: int) -> dict[str, Any]:
    """What the model's processor gives for one sound."""
    random = np.random.default_rng(0)
    if main_input == "input_values" and not _has_processor(source):
        return {main_input: random.random((1, seconds * _RATE), np.float32)}
    with explained(f"The processor of {source.name} does not load"):
        extractor = _loaded(transformers.AutoFeatureExtractor, source)
        arrays = _of_sounds(
            extractor, [random.random(seconds * extractor.sampling_rate, np.float32)]
        )
    if main_input not in arrays:
        raise InputError(f"{source.name} takes {main_input}, which its processor does not give.")
    return arrays


def load_tokenizer(source: Source) -> Any:
    if not any(
        Path(file).name.startswith(("tokenizer", "vocab", "spiece")) for file in source.files
    ):
        raise InputError(f"{source.name} has no tokenizer. Save one into its folder.")
    return _loaded(transformers.AutoTokenizer, source)


def _has_processor(source: Source) -> bool:
    return any((source.folder / name).is_file() for name in _PROCESSORS)


def _tokenized(source: Source, texts: Sequence[str]) -> dict[str, Any]:
    tokenizer = load_tokenizer(source)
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


def _check_that_all_is_heard(extractor: Any, sound: Array, path: Path, source: Source) -> None:
    """Processors with a fixed size cut a sound off in silence, each by a setting of its own."""
    tail = int(_FRAME_SECONDS * extractor.sampling_rate)
    other = sound.copy()
    other[-tail:] += np.random.default_rng(0).random(other[-tail:].size, np.float32)
    own, changed = (_of_sounds(extractor, [each]) for each in (sound, other))
    if all(np.array_equal(own[name], changed[name]) for name in own):
        limit = getattr(extractor, "chunk_length", None)
        heard = f"only {limit} s at a time" if limit else "less than that"
        raise InputError(
            f"{path.name} lasts {sound.size / extractor.sampling_rate:,.1f} s, and {source.name} "
            f"takes {heard}. Cut it into parts, and give those together as a batch."
        )


def _loaded(kind: Any, source: Source) -> Any:
    return kind.from_pretrained(source.folder, trust_remote_code=source.trusted)
