"""Small Hugging Face folders with random weights, and what `transformers` makes of them."""

import json
from functools import cache

import numpy as np

from passbench.engine.frontends.frontend import FOLDER
from passbench.engine.frontends.model_folders import files_of_model_in
from passbench.engine.model.model import Source

SMOL, DISTILGPT2 = "hf:HuggingFaceTB/SmolLM2-135M-Instruct", "hf:distilbert/distilgpt2"
CONTEXT = 192
CHAT = (
    "{% for message in messages %}<s>{{ message.role }}: {{ message.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant: {% endif %}"
)
_SIZES = {
    "vocab_size": 300,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": CONTEXT,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}


def language_model(kind, folder, dtype="float32", **changes):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **_SIZES | changes)
    transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return folder


def text_classifier(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    labels = dict(enumerate(("<b>sad</b>", "glad", "=1+1")))
    config = transformers.BertConfig(**_SIZES | {"num_hidden_layers": 1}, id2label=labels)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return folder


def picture_classifier(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    labels = dict(enumerate(("cat", "dog", "ferry", "lamp")))
    sizes = {"image_size": 32, "patch_size": 8, "num_hidden_layers": 1}
    config = transformers.ViTConfig(**_SIZES | sizes, id2label=labels)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def picture(path):
    from PIL import Image

    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).resize((80, 60)).save(path)
    return path


def sound_classifier(folder):
    """Its layers are normalized over the channels, so its processor gives a mask."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        **_SIZES | {"num_hidden_layers": 1},
        conv_dim=(16, 16),
        conv_kernel=(40, 8),
        conv_stride=(40, 8),
        num_conv_pos_embeddings=4,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    transformers.Wav2Vec2ForSequenceClassification(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)
    return folder


def sound(path, seconds):
    import soundfile

    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, int(16_000 * seconds)), 16_000)
    return path


def change_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text("utf-8")) | changes), "utf-8")


def source_of(folder, trust=False):
    return Source(str(folder), FOLDER, "", trust, folder_files=files_of_model_in(folder))


def save_tokenizer_of_pieces(folder, template):
    """Llama's kind, which spells in bytes what it has no piece for.

    As in its older files, the stored one adds a space after each special token.
    """
    import transformers

    words = ("<s>", "</s>", "<unk>", *(f"<0x{n:02X}>" for n in range(256)), "▁", "a", "b", "▁a")
    vocabulary = {word: number for number, word in enumerate(words)}
    tokenizer = transformers.LlamaTokenizer(vocabulary, [("▁", "a")], chat_template=template)
    tokenizer.save_pretrained(folder)
    spaces = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    normalizer = {"type": "Sequence", "normalizers": spaces}
    change_json(folder / "tokenizer.json", normalizer=normalizer, pre_tokenizer=None)


def greedy_tokens(folder, prompt, count, **options):
    import torch

    tokens = torch.tensor([prompt])
    options |= {"do_sample": False} | ({"max_new_tokens": count} if count else {})
    whole = _loaded(str(folder)).generate(tokens, attention_mask=torch.ones_like(tokens), **options)
    return whole[0, len(prompt) :].tolist()


def chat_tokens(folder, message):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    messages = [{"role": "user", "content": message}]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]


@cache
def _loaded(folder):
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")


def _tokenizer():
    """Each byte is a token."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    words = ("<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet()))
    tokenizer = Tokenizer(models.BPE({word: n for n, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=CHAT
    )
