"""Exports the functions with which a causal language model generates text.

The model's own code runs, with our function in the place of its attention. So nothing here knows an
architecture, and one that has other state than keys and values is found out by a comparison.
"""

from typing import Any

import torch
import transformers

from passbench.engine.frontends.torch.hub.exporting import Example, exported
from passbench.engine.frontends.torch.hub.processors import chat_of
from passbench.engine.frontends.torch.own_operators import CACHED_ATTENTION
from passbench.engine.model.language import DECODE, PREFILL, Language
from passbench.engine.model.model import Source

_ATTENTION = "passbench"
_PROMPT, _NEW = 5, 2
# Settings by which a mask may hide older keys.
_WINDOWS = ("sliding_window", "attention_chunk_size")
# By layer, its keys and values so far. Only the comparison fills it.
_caches: dict[int, tuple[Any, Any]] = {}


class CannotGenerate(Exception):
    """The message follows CANNOT_GENERATE."""


def is_causal(model: Any) -> bool:
    is_text = model.main_input_name == "input_ids" and not model.config.is_encoder_decoder
    return bool(is_text and model.can_generate())


def export_language(model: Any, source: Source) -> tuple[dict[str, Any], Language]:
    """The programs, by the names of their functions."""
    vocabulary = model.get_input_embeddings().num_embeddings
    tokens = (torch.arange(_PROMPT + _NEW)[None] * 37 + 11) % vocabulary
    expected = model(input_ids=tokens, use_cache=False).logits[0, _PROMPT - 1 :]
    step = _Step(model)
    transformers.AttentionInterface.register(_ATTENTION, step.attend)
    model.set_attn_implementation(_ATTENTION)
    prompt, positions = tokens[:, :_PROMPT], torch.arange(_PROMPT, _PROMPT + _NEW).view(-1, 1, 1)
    logits = [step(prompt), *(step(tokens[:, int(each), None], each) for each in positions)]
    if not step.windows or (torch.cat(logits) - expected).abs().max() > 1e-3 * expected.abs().max():
        raise CannotGenerate("its attention, or its other state, is not the usual causal kind.")
    cache_bytes = sum(each[0, 0].nbytes for pair in _caches.values() for each in pair)
    programs = {
        PREFILL: exported(step, [Example(prompt.clone(), ("batch", "length"))]),
        DECODE: exported(step, [Example(tokens[:, :1].clone()), Example(positions[0].clone())]),
    }
    context = _context_of(model.config.get_text_config(), any(step.windows))
    stops = model.generation_config.eos_token_id
    stop_tokens = (stops,) if isinstance(stops, int) else tuple(stops or ())
    return programs, Language(context, expected.shape[1], cache_bytes, stop_tokens, chat_of(source))


def _context_of(config: Any, passes_its_window: bool) -> int:
    """A window that only the mask has would be lost, so the context ends there."""
    names = ("max_position_embeddings", *(() if passes_its_window else _WINDOWS))
    limits = [limit for name in names if (limit := getattr(config, name, None))]
    if not limits:
        raise CannotGenerate("its configuration gives no length of context.")
    return int(min(limits))


class _Step(torch.nn.Module):  # type: ignore[misc]
    """Takes a prompt, or else one token and its position. Gives the last token's logits."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        # Not a plain attribute, which an export would put back.
        self._call: dict[str, Any] = {"position": None, "windows": []}

    @property
    def windows(self) -> list[int]:
        """Those of the layers that the last call has attended in."""
        return list(self._call["windows"])

    def forward(self, *inputs: Any) -> Any:
        tokens, position = inputs[0], inputs[1] if len(inputs) > 1 else None
        self._call |= {"position": position, "windows": []}
        positions = torch.arange(tokens.shape[1])[None] if position is None else position
        outputs = self.model(
            input_ids=tokens, position_ids=positions, use_cache=False, logits_to_keep=1
        )
        self._call["position"] = None
        return outputs.logits[:, -1]

    def attend(
        self, module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
    ) -> tuple[Any, None]:
        if (
            attention_mask is not None
            or options.get("s_aux") is not None
            or key.shape != value.shape
        ):
            raise CannotGenerate("its attention has a mask, sinks or sizes of its own.")
        layer, window = len(self.windows), options.get("sliding_window") or 0
        self._call["windows"] = [*self.windows, window]
        scale = float(options.get("scaling") or query.shape[-1] ** -0.5)
        heads_last = (each.transpose(1, 2) for each in (query, key, value))
        settings = layer, scale, window, float(options.get("softcap") or 0)
        return _cached_attention(*heads_last, self._call["position"], *settings), None


def _attend_eagerly(
    queries: Any,
    keys: Any,
    values: Any,
    position: Any,
    layer: int,
    scale: float,
    window: int,
    softcap: float,
) -> Any:
    if position is not None:
        pairs = zip(_caches[layer], (keys, values), strict=True)
        keys, values = (torch.cat(pair, 1) for pair in pairs)
    _caches[layer] = keys, values
    repeats, count = queries.shape[2] // keys.shape[2], keys.shape[1]
    scores = torch.einsum("bihd,bjhd->bhij", queries, keys.repeat_interleave(repeats, 2)) * scale
    scores = (scores / softcap).tanh() * softcap if softcap else scores
    ages = torch.arange(count - queries.shape[1], count)[:, None] - torch.arange(count)
    weights = scores.masked_fill((ages < 0) | (ages >= (window or count)), -torch.inf).softmax(-1)
    return torch.einsum(
        "bhij,bjhd->bihd", weights, values.repeat_interleave(repeats, 2)
    ).contiguous()


_cached_attention = torch.library.custom_op(
    CACHED_ATTENTION,
    _attend_eagerly,
    mutates_args=(),
    schema="(Tensor queries, Tensor keys, Tensor values, Tensor? position, int layer, float scale,"
    " int window, float softcap) -> Tensor",
)
_cached_attention.register_fake(lambda queries, *_: queries.new_empty(queries.shape))
