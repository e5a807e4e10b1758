"""A Llama's weights in llama.cpp's format, for timing alone: it has no tokenizer."""

import json
import re

_NAMES = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "lm_head": "output",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "o_proj": "attn_output",
    **{f"{name}_proj": f"attn_{name}" for name in "qkv"},
    **{f"{name}_proj": f"ffn_{name}" for name in ("gate", "up", "down")},
}


def write_gguf(folder, path):
    import gguf
    from safetensors.torch import load_file

    config, writer = (
        json.loads((folder / "config.json").read_text()),
        gguf.GGUFWriter(path, "llama"),
    )
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("no_vocab")
    for name, weights in load_file(folder / "model.safetensors").items():
        block = "".join(f"blk.{number}." for number in re.findall(r"layers\.(\d+)", name))
        writer.add_tensor(f"{block}{_NAMES[name.split('.')[-2]]}.weight", weights.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
