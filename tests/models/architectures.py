"""Architectures of `transformers`, small and with random weights, and the layers of `torch.nn`."""

import contextlib
import functools

import torch
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from tests.models.torch_cases import Exported

TEXT = """
    albert bart bert bloom codegen cohere convbert deberta-v2 distilbert electra ernie falcon gemma
    gemma2 gpt2 gpt_bigcode gpt_neo gpt_neox gptj granite granitemoe layoutlm llama marian mistral
    mixtral mobilebert modernbert mpnet mpt olmo2 olmoe opt phi phi3 qwen2 qwen2_moe qwen3 qwen3_moe
    roberta roformer stablelm starcoder2 t5 xlm-roberta
"""
VISION = """
    beit clip_vision_model convnext convnextv2 deit dinov2 focalnet mobilenet_v1 mobilenet_v2
    poolformer regnet resnet segformer siglip_vision_model swin swinv2 vit yolos
"""
AUDIO = "audio-spectrogram-transformer data2vec-audio hubert sew wav2vec2 wavlm whisper"

_VOCABULARY, _PICTURE = 96, 32
# A configuration takes those of these that it has.
_SIZES = {
    _VOCABULARY: "vocab_size decoder_vocab_size",
    64: "max_position_embeddings n_positions max_seq_len max_target_positions",
    48: "intermediate_size d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim hidden_dim",
    32: """hidden_size d_model n_embd dim embedding_size word_embed_proj_dim image_size
        pooler_hidden_size true_hidden_size intra_bottleneck_size max_length""",
    16: """moe_intermediate_size shared_expert_intermediate_size embed_dim num_mel_bins
        max_source_positions num_conv_pos_embeddings""",
    8: "head_dim d_kv patch_size",
    4: """num_attention_heads n_head n_heads num_heads encoder_attention_heads rotary_dim
        decoder_attention_heads num_experts num_local_experts num_detection_tokens window_size""",
    2: "num_key_value_heads num_experts_per_tok num_conv_pos_embedding_groups",
    1: """num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers
        num_decoder_layers pad_token_id bos_token_id eos_token_id decoder_start_token_id
        cls_token_id sep_token_id""",
}
_SHORT_CONVOLUTIONS = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
_TWO_STAGES = {"depths": [1, 1], "hidden_sizes": [16, 32]}
_WINDOWS = {"depths": [2, 1], "num_heads": [2, 2], "patch_size": 4}
_PYRAMID = _TWO_STAGES | {"num_encoder_blocks": 2, "patch_sizes": [7, 3], "strides": [4, 2]}
_OWN_SETTINGS = {
    "audio-spectrogram-transformer": {"frequency_stride": 4, "time_stride": 4},
    "convnext": _TWO_STAGES | {"num_stages": 2, "patch_size": 4},
    "convnextv2": _TWO_STAGES | {"num_stages": 2, "patch_size": 4},
    "data2vec-audio": _SHORT_CONVOLUTIONS | {"num_conv_pos_embeddings": 2},
    "focalnet": _TWO_STAGES | {"focal_levels": [2, 2], "focal_windows": [3, 3], "patch_size": 4},
    "gpt_neo": {"attention_types": [[["local"], 1]]},
    "hubert": _SHORT_CONVOLUTIONS,
    "mobilenet_v1": {"depth_multiplier": 0.1},
    "mobilenet_v2": {"depth_multiplier": 0.1},
    "poolformer": _PYRAMID | {"padding": [2, 1]},
    "regnet": _TWO_STAGES | {"groups_width": 8},
    "resnet": _TWO_STAGES,
    "segformer": _PYRAMID | {"num_attention_heads": [1, 2], "sr_ratios": [2, 1]},
    "sew": _SHORT_CONVOLUTIONS,
    "swin": _WINDOWS,
    "swinv2": _WINDOWS,
    "wav2vec2": _SHORT_CONVOLUTIONS,
    "wavlm": _SHORT_CONVOLUTIONS,
    "yolos": {"image_size": [_PICTURE, _PICTURE]},
}


class _Architecture(nn.Module):
    def __init__(self, name):
        import transformers

        super().__init__()
        defaults = transformers.AutoConfig.for_model(name).to_dict()
        sizes = {key: n for n, keys in _SIZES.items() for key in keys.split() if key in defaults}
        settings = sizes | {"use_cache": False} | _OWN_SETTINGS.get(name, {})
        self.model = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(name, **settings)
        )
        self.name = name

    def forward(self, *inputs):
        if self.model.config.is_encoder_decoder:
            return self.model(*inputs[:-1], decoder_input_ids=inputs[-1])[0]
        if self.name in TEXT.split():
            return self.model(inputs[0], attention_mask=inputs[1])[0]
        return self.model(*inputs)[0]

    def inputs(self, batch, length):
        """Each with the axes that are its batch and its length."""
        tokens = torch.randint(2, _VOCABULARY, (batch, length)), (0, 1)
        decoded = [(tokens[0].flip(1), (0, 1))] if self.model.config.is_encoder_decoder else []
        if self.name in TEXT.split():
            mask = torch.ones(batch, length, dtype=torch.long)
            mask[0, -2:] = 0
            return [tokens, (mask, (0, 1)), *decoded]
        if self.name in VISION.split():
            return [(torch.randn(batch, 3, _PICTURE, _PICTURE), (0,))]
        if self.name == "whisper":
            return [(torch.randn(batch, 16, 32), (0,)), *decoded]
        if self.name == "audio-spectrogram-transformer":
            return [(torch.randn(batch, 32, 16), (0,))]
        return [(torch.randn(batch, 40 * length), (0, 1))]


class _Layers(nn.Module):
    """Layers that take the same input, side by side. "B" and "L" are its batch and its length."""

    def __init__(self, shape, make):
        super().__init__()
        self.shape, self.layers = shape, nn.ModuleList(make())

    def forward(self, x):
        return tuple(each for layer in self.layers for each in tree_leaves(_call(layer, x)))

    def inputs(self, batch, length):
        sizes = [{"B": batch, "L": length}.get(size, size) for size in self.shape]
        return [
            (torch.randn(sizes), [n for n, size in enumerate(self.shape) if size in ("B", "L")])
        ]


def _call(layer, x):
    if isinstance(layer, nn.MultiheadAttention):
        return layer(x, x + 1, x * 2)
    takes_two = nn.Bilinear | nn.TransformerDecoderLayer | nn.CosineSimilarity | nn.PairwiseDistance
    return layer(x, x.cos()) if isinstance(layer, takes_two) else layer(x)


def _u_net_block():
    down = [nn.Conv2d(4, 8, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(2, 8), nn.SiLU()]
    up = [nn.ConvTranspose2d(8, 4, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear")]
    return [nn.Sequential(*down, nn.MaxPool2d(2), *up)]


_ACTIVATIONS = """
    CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU ReLU
    ReLU6 RReLU SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh Tanhshrink
"""
_SEQUENCE, _SIGNAL, _IMAGE, _VOLUME = (
    ("B", "L", 8),
    ("B", 4, "L"),
    ("B", 4, "L", 8),
    ("B", 2, "L", 4, 4),
)
LAYERS = {
    "nn.activations": (_SEQUENCE, lambda: [getattr(nn, name)() for name in _ACTIVATIONS.split()]),
    "nn.attention": (_SEQUENCE, lambda: [nn.MultiheadAttention(8, 2, batch_first=True)]),
    "nn.transformer": (
        _SEQUENCE,
        lambda: [nn.TransformerEncoderLayer(8, 2, 16), nn.TransformerDecoderLayer(8, 2, 16)],
    ),
    "nn.recurrent": ((3, "B", 8), lambda: [nn.RNN(8, 4), nn.GRU(8, 4), nn.LSTM(8, 4, 1, True)]),
    "nn.linear": (
        _SEQUENCE,
        lambda: [
            *(nn.Linear(8, 3), nn.Bilinear(8, 8, 3), nn.LayerNorm(8), nn.RMSNorm(8)),
            *(nn.Softmax(1), nn.LogSoftmax(2), nn.CosineSimilarity(2), nn.PairwiseDistance()),
        ],
    ),
    "nn.signals": (
        _SIGNAL,
        lambda: [
            *(nn.Conv1d(4, 6, 3, 2, groups=2), nn.ConvTranspose1d(4, 2, 3, 2), nn.BatchNorm1d(4)),
            *(nn.InstanceNorm1d(4), nn.MaxPool1d(3, 2), nn.AvgPool1d(3, 2, 1), nn.LPPool1d(2, 2)),
            *(nn.AdaptiveAvgPool1d(1), nn.ReflectionPad1d(2), nn.CircularPad1d(2)),
        ],
    ),
    "nn.convolutions": (
        _IMAGE,
        lambda: [
            *(nn.Conv2d(4, 4, 3, dilation=2, groups=4), nn.Conv2d(4, 2, 2, padding="same")),
            *(nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), nn.BatchNorm2d(4)),
            *(nn.InstanceNorm2d(4), nn.LocalResponseNorm(3), nn.Unfold(2)),
        ],
    ),
    "nn.resampling": (
        _IMAGE,
        lambda: [
            *(nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
            *(nn.AdaptiveAvgPool2d((1, 3)), nn.PixelShuffle(2), nn.ChannelShuffle(2)),
            *(nn.Upsample(scale_factor=2), nn.Upsample((5, 5), mode="bicubic")),
            *(nn.ReplicationPad2d(1), nn.ZeroPad2d((1, -1, 2, 0))),
        ],
    ),
    "nn.volumes": (
        _VOLUME,
        lambda: [
            *(nn.Conv3d(2, 3, 2), nn.ConvTranspose3d(2, 2, 2), nn.BatchNorm3d(2)),
            *(nn.MaxPool3d(2), nn.AvgPool3d(2), nn.Upsample(scale_factor=2, mode="trilinear")),
        ],
    ),
    "nn.u_net": (_IMAGE, _u_net_block),
}


@functools.cache
def operators():
    """By name, a function that makes the model."""
    names = f"{TEXT} {VISION} {AUDIO}".split()
    makers = {name: functools.partial(_Architecture, name) for name in names}
    return makers | {name: functools.partial(_Layers, *each) for name, each in LAYERS.items()}


def exported(make, dynamic=False):
    """A dynamic one is run at other sizes than it was exported with, if the export allows them."""
    torch.manual_seed(0)
    model = make().eval()
    example, axes = zip(*model.inputs(2, 7), strict=True)
    shapes = {"inputs" if isinstance(model, _Architecture) else "x": _open(model, axes)}
    with torch.no_grad():
        program = torch.export.export(model, example, dynamic_shapes=shapes if dynamic else None)
        inputs = example
        if dynamic:
            with contextlib.suppress(RuntimeError, AssertionError):
                other = [x for x, _ in model.inputs(3, 10)]
                program.module()(*other)
                inputs = other
        return Exported(program, list(inputs), tree_leaves(model(*inputs)))


def _open(model, axes):
    shapes = tuple(dict.fromkeys(each, Dim.AUTO) for each in axes)
    return shapes if isinstance(model, _Architecture) else shapes[0]
