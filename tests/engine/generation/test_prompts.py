"""A prompt gets the tokens that `transformers` gives it, and new tokens become its text."""

import random
from datetime import datetime

import pytest
import transformers

from passbench.engine.frontends.torch.hub.prompting import prompting_of
from passbench.resources.export import prompts
from passbench.resources.export.prompts import TextStream, prompt_tokens
from tests.models import hub

MESSAGES = ("a b", "  a\n", "", " ", "Où /quiet b", "a</s>b")


def folder_with(template, folder):
    hub.save_tokenizer_of_pieces(folder, template)
    (folder / "config.json").write_text('{"model_type": "llama"}')
    (folder / "model.safetensors").touch()
    return folder


def assert_prompts_as_transformers(folder):
    prompting = prompting_of(hub.source_of(folder))
    ours = prompting.tokenizer.load(folder)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    for message in MESSAGES:
        assert prompt_tokens(ours, message, None) == theirs(message)["input_ids"]
        assert prompt_tokens(ours, message, prompting.chat) == hub.chat_tokens(folder, message)
    return prompting


@pytest.mark.parametrize(
    ("template", "needs_transformers"),
    [
        (hub.CHAT, False),
        ("{{ bos_token }}a {{ messages[0].content | trim }} b", False),
        ("\n{{ messages[0].content.lstrip() }}<s>{{ messages[0].content.rstrip() }}", False),
        ("{% if messages[0].content %}<s>{{ messages[0].content }}{% endif %}a", False),
        ("{{ bos_token }}{{ messages[0].content | upper }}", True),
        ("{{ messages[0].content }}{% if '/quiet' in messages[0].content %}</s>{% endif %}", True),
        ("{{ (' ' + messages[0].content + ' b') | trim }}", False),
        ("{{ strftime_now('%Y') | int + 1 }}{{ messages[0].content }}", True),
    ],
)
def test_a_chat_template(template, needs_transformers, tmp_path):
    prompting = assert_prompts_as_transformers(folder_with(template, tmp_path))
    assert (not prompting.chat.parts) == needs_transformers


@pytest.mark.parametrize(
    "setting", ["split_special_tokens", "sanitize_control_tokens", "add_bos_token", "legacy"]
)
def test_a_setting_of_the_tokenizer(setting, tmp_path):
    folder = folder_with(hub.CHAT, tmp_path)
    hub.change_json(folder / "tokenizer_config.json", **{setting: True})
    assert_prompts_as_transformers(folder)


def test_the_date_is_that_of_the_prompt(tmp_path, monkeypatch):
    template = (
        "{% if strftime_now is defined %}{% set day = strftime_now('%d.%m.%Y') %}{% endif %}"
        "{{ 'On ' + day + ': ' + messages[0].content }}"
    )
    chat = assert_prompts_as_transformers(folder_with(template, tmp_path)).chat

    class Later(datetime):
        @classmethod
        def now(cls):
            return cls(2040, 2, 29)

    monkeypatch.setattr(prompts, "datetime", Later)
    assert chat.filled("a") == "On 29.02.2040: a"


def test_what_fails_says_why(tmp_path):
    folder = folder_with("{{ raise_exception('It needs a system message') }}", tmp_path)
    prompting = prompting_of(hub.source_of(folder))
    assert prompting.tokenizer and "It needs a system message" in prompting.chat_refusal
    (folder / "tokenizer.json").write_text("{")
    assert "does not load" in prompting_of(hub.source_of(folder)).refusal


def test_the_streamed_pieces_make_the_whole_text(llama, tmp_path):
    """With bytes that are incomplete, invalid, or divided by a special token."""
    for folder in (folder_with(hub.CHAT, tmp_path), llama):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder).backend_tokenizer
        whole = tokenizer.encode("a\n€ a b\n😀 </s>é  a").ids
        chooser = random.Random(0)
        texts = [whole[:end] for end in range(1, len(whole) + 1)]
        texts += [chooser.choices([*whole, 299], k=9) for _ in range(500)]
        for tokens in texts:
            stream = TextStream(tokenizer)
            pieces = [stream.step(each, n == len(tokens)) for n, each in enumerate(tokens, 1)]
            assert "".join(pieces) == tokenizer.decode(tokens), tokens
        stream = TextStream(tokenizer)
        assert "".join(stream.step(each, False) for each in whole) == tokenizer.decode(whole)


@pytest.mark.claims
@pytest.mark.parametrize("name", [hub.SMOL, hub.DISTILGPT2])
def test_real_tokenizers(name, tmp_path):
    from huggingface_hub import snapshot_download

    snapshot_download(
        name.removeprefix("hf:"),
        allow_patterns=["config.json", "tokenizer*", "vocab.json", "merges.txt"],
        local_dir=tmp_path,
    )
    (tmp_path / "model.safetensors").touch()
    prompting = prompting_of(hub.source_of(tmp_path))
    assert len(prompting.tokenizer.changes) < 10_000
    ours = prompting.tokenizer.load(tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    text = " In 1234,  it's\n\n“so”. "
    assert prompt_tokens(ours, text, None) == theirs(text)["input_ids"]
    if name == hub.SMOL:
        assert prompting.chat.parts
        assert prompt_tokens(ours, text, prompting.chat) == hub.chat_tokens(tmp_path, text)
