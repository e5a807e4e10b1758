"""Finds out how `transformers` makes a prompt's tokens, so that generating need not load it."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jinja2

from passbench.engine.errors import InputError
from passbench.engine.frontends.torch.hub.loading import explained
from passbench.engine.frontends.torch.hub.processors import load_tokenizer
from passbench.engine.model.language import Prompting
from passbench.engine.model.model import Source
from passbench.engine.model.tokenizers import BuiltTokenizer
from passbench.resources.export.prompts import DATE, MESSAGE, TEXT, Chat, chat_tokens, prompt_tokens

_MESSAGE = "PASSBENCH-MESSAGE"
# Whitespace that no template has of its own.
_SPACE = "\N{THIN SPACE}"
_DATE = "PASSBENCH-DATE"
_MARKS = re.compile(f"({_SPACE}?){_MESSAGE}({_SPACE}?)|{_DATE}(.*?){_DATE}", re.DOTALL)
_MARKING_DATES = (
    f"{{% macro strftime_now(format) %}}{_DATE}{{{{ format }}}}{_DATE}{{% endmacro %}}\n"
)
# By whether the message keeps its whitespace on the left, and on the right.
_STRIPPED = {
    (True, True): "",
    (False, True): "left",
    (True, False): "right",
    (False, False): "both",
}
_TEXTS = ("a", " Two  Words ", "\n\tOù?\r\n\n“一” <b>&\"'\\ {{ 12 }}\n", "Long words. " * 2000)
_CHAT_OPTIONS = ("split_special_tokens", "sanitize_control_tokens", "chat_control_tokens")


def prompting_of(source: Source) -> Prompting:
    """A model whose tokenizer cannot be used still generates from ids."""
    try:
        with explained(f"The tokenizer of {source.name} does not load"):
            theirs = load_tokenizer(source)
            expected = [theirs(text, verbose=False)["input_ids"] for text in _TEXTS]
        backend = getattr(theirs, "backend_tokenizer", None)
        built = BuiltTokenizer.of(backend, source.folder) if backend else None
        ours = built.load(source.folder) if built else None
    except InputError as error:
        return Prompting(refusal=str(error))
    if not ours or [prompt_tokens(ours, text, None) for text in _TEXTS] != expected:
        return Prompting(refusal=f"The tokenizer of {source.name} runs only in transformers.")
    if not theirs.chat_template:
        return Prompting(built)
    try:
        with explained(f"The chat template of {source.name} fails"):
            chat_tokens(theirs, _MESSAGE)
            before, _, after = _rendered(theirs, _MESSAGE).partition(_MESSAGE)
    except InputError as error:
        return Prompting(built, chat_refusal=str(error))
    return Prompting(built, _chat_of(theirs, ours), (before, after))


def _chat_of(theirs: Any, ours: Any) -> Chat:
    """It gets its parts only if they give the same tokens for each of many messages."""
    template = theirs.get_chat_template()
    settings = {name: value for name in _CHAT_OPTIONS if (value := getattr(theirs, name, None))}
    options = json.dumps(theirs.special_tokens_map | settings)
    # A template can refuse a message, or compute with the date, in many ways.
    with suppress(InputError), explained("The template has no parts"):
        marked = _rendered(theirs, f"{_SPACE}{_MESSAGE}{_SPACE}", _MARKING_DATES + template)
        chat = Chat(template, options, tuple(_parts_of(marked)))
        control_tokens = " ".join(["a", *theirs.get_added_vocab()])
        messages = (*_TEXTS, control_tokens, *_messages_from(template))
        if all(prompt_tokens(ours, each, chat) == chat_tokens(theirs, each) for each in messages):
            return chat
    return Chat(template, options, ())


def _rendered(tokenizer: Any, message: str, template: str | None = None) -> str:
    messages = [{"role": "user", "content": message}]
    text: str = tokenizer.apply_chat_template(
        messages, chat_template=template, tokenize=False, add_generation_prompt=True
    )
    return text


def _parts_of(marked: str) -> Iterator[tuple[str, str]]:
    start = 0
    for mark in _MARKS.finditer(marked):
        yield TEXT, marked[start : mark.start()]
        left, right, date_format = mark.groups()
        if date_format is None:
            yield MESSAGE, _STRIPPED[bool(left), bool(right)]
        else:
            yield DATE, date_format
        start = mark.end()
    yield TEXT, marked[start:]


def _messages_from(template: str) -> list[str]:
    """A template that looks for something in a message has that among its strings."""
    messages = []
    for _, kind, spelling in jinja2.Environment().lex(template):
        if kind == "string":
            with suppress(SyntaxError, ValueError):
                string = ast.literal_eval(spelling.replace("\n", "\\n"))
                messages += [string, f"{string} a", f"a {string}"]
    return [message for message in dict.fromkeys(messages) if message.strip()]
