"""Exports the functions with which a causal language model generates text.

The model's own code runs, with our function in the place of its attention. So nothing here knows an
architecture, and one that has other state than keys and values is found out by a comparison.
"""

import re
from typing import Any

import torch
import transformers

from passbench.engine.errors import InputError
from passbench.engine.frontends.torch.hub.examples import Example
from passbench.engine.frontends.torch.hub.exporting import exported
from passbench.engine.frontends.torch.hub.generation_settings import (
    settings_not_applied,
    settings_of,
)
from passbench.engine.frontends.torch.hub.loading import explained
from passbench.engine.frontends.torch.hub.prompting import prompting_of
from passbench.engine.frontends.torch.hub.rope import Stretch, stretch_of
from passbench.engine.frontends.torch.hub.single_sizes import dimensions_wrong_at_one
from passbench.engine.frontends.torch.own_operators import CACHED_ATTENTION
from passbench.engine.model.language import DECODE, PREFILL, Language
from passbench.engine.model.model import Source

_ATTENTION = "passbench"
_PROMPT, _NEW = 5, 2
# Settings by which a mask may hide older keys.
_WINDOWS = ("sliding_window", "attention_chunk_size")
# By layer, its keys and values so far. Only the comparison fills it.
_caches: dict[int, tuple[Any, Any]] = {}


class CannotGenerate(InputError):
    """The message follows CANNOT_GENERATE."""


def is_causal(model: Any) -> bool:
    is_text = model.main_input_name == "input_ids" and not model.config.is_encoder_decoder
    return bool(is_text and model.can_generate())


def export_language(model: Any, source: Source) -> tuple[dict[str, Any], Language]:
    """The programs, by the names of their functions. An InputError follows CANNOT_GENERATE."""
    settings = settings_of(model.generation_config)
    step = _Step(model)
    with explained("its code fails on a few tokens, with Passbench's attention"):
        vocabulary = model.get_input_embeddings().num_embeddings
        tokens = (torch.arange(_PROMPT + _NEW)[None] * 37 + 11) % vocabulary
        logits = _compared_with_own_attention(model, step, tokens)
    cache_bytes = sum(each[0, 0].nbytes for pair in _caches.values() for each in pair)
    prompt = Example(tokens[:, :_PROMPT].clone(), {1: "length"})
    one_more = [Example(tokens[:, :1].clone()), Example(torch.tensor([[_PROMPT]]))]
    with explained("PyTorch cannot export its steps"):
        programs = {PREFILL: exported(step, [prompt]), DECODE: exported(step, one_more)}
    if any(map(_writes_to_a_buffer, programs.values())):
        raise CannotGenerate("it writes to its buffers, so it has other state than its cache.")
    if dimensions_wrong_at_one(step, programs[PREFILL], [prompt]):
        raise CannotGenerate("its code treats a prompt of one token differently.")
    stretch = stretch_of(model)
    language = Language(
        context=_context_of(model.config.get_text_config(), any(step.windows), stretch),
        vocabulary=logits.shape[1],
        cache_bytes=cache_bytes,
        settings=settings,
        not_applied=settings_not_applied(model.generation_config),
        prompting=prompting_of(source),
        steady_context=stretch.steady if stretch else None,
        refills=bool(stretch and stretch.at_once),
    )
    return programs, language


def _compared_with_own_attention(model: Any, step: "_Step", tokens: Any) -> Any:
    """Leaves the model with our attention. Returns the logits from the prompt's last token on."""
    expected = model(input_ids=tokens, use_cache=False).logits[0, _PROMPT - 1 :]
    transformers.AttentionInterface.register(_ATTENTION, step.attend)
    model.set_attn_implementation(_ATTENTION)
    logits = [step(tokens[:, :_PROMPT])]
    for position in range(_PROMPT, _PROMPT + _NEW):
        logits.append(step(tokens[:, position, None], torch.tensor([[position]])))
    if not step.windows or (torch.cat(logits) - expected).abs().max() > 1e-3 * expected.abs().max():
        raise CannotGenerate("its attention, or its other state, is not the usual causal kind.")
    return expected


def _writes_to_a_buffer(program: Any) -> bool:
    """That would become an input of the function."""
    buffers = program.graph_signature.inputs_to_buffers
    modules = (each for each in program.graph_module.modules() if hasattr(each, "graph"))
    nodes = (node for module in modules for node in module.graph.nodes)
    in_place = (node for node in nodes if re.fullmatch(r"aten\.\w*[a-z]_\.\w+", str(node.target)))
    return any(getattr(node.args[0], "name", "") in buffers for node in in_place)


def _context_of(config: Any, passes_its_window: bool, stretch: Stretch | None) -> int:
    """A window that only the mask has would be lost, so the context ends there."""
    windows = [] if passes_its_window else [getattr(config, name, None) for name in _WINDOWS]
    positions = getattr(config, "max_position_embeddings", None) or 0
    limits = [each for each in (positions * (stretch.factor if stretch else 1), *windows) if each]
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
