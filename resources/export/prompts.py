"""Turns a prompt into tokens as `transformers` does, and new tokens into text.

Passbench generates with this file, and copies it into an export.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

TEXT, DATE, MESSAGE = "text", "date", "message"
_STRIPS: dict[str, Callable[[str], str]] = {
    "": str,
    "left": str.lstrip,
    "right": str.rstrip,
    "both": str.strip,
}
_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")


@dataclass(frozen=True)
class Chat:
    """A chat template, for a user's first message. `options` are its tokenizer's, as JSON.

    Most templates come down to `parts`: each is a TEXT, a DATE with its format, or the MESSAGE with
    the sides from which it loses its whitespace. One that does more has none, and only
    `transformers` can render it.
    """

    template: str
    options: str
    parts: Sequence[tuple[str, str]]

    def filled(self, message: str) -> str:
        now = datetime.now()
        texts = []
        for kind, text in self.parts:
            if kind == MESSAGE:
                texts.append(_STRIPS[text](message))
            else:
                texts.append(now.strftime(text) if kind == DATE else text)
        return "".join(texts)


def prompt_tokens(tokenizer: Any, text: str, chat: Chat | None) -> list[int]:
    """`tokenizer` is of the library `tokenizers`. A template has the special tokens it needs."""
    text = text.encode(errors="replace").decode()
    if not chat:
        return list(tokenizer.encode(text).ids)
    # Many templates leave out a message that is empty.
    if chat.parts and text.strip():
        return list(tokenizer.encode(chat.filled(text), add_special_tokens=False).ids)
    from transformers import PreTrainedTokenizerFast

    whole = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=chat.template, **json.loads(chat.options)
    )
    return chat_tokens(whole, text)


def chat_tokens(tokenizer: Any, message: str) -> list[int]:
    """`tokenizer` is of the library `transformers`."""
    messages = [{"role": "user", "content": message}]
    return list(tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"])


class TextStream:
    """Gives each piece of text once no later token can change it.

    The `DecodeStream` of `tokenizers` raises when one does, as an incomplete character changes a
    newline before it if both are spelt in bytes.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # The tokens of the last piece stay, since a decoder treats the first of a text differently.
        self._given: list[int] = []
        self._held: list[int] = []
        self._held_text = ""

    def step(self, token: int, is_last: bool) -> str:
        self._held.append(token)
        given_text = self._tokenizer.decode(self._given)
        text: str = self._tokenizer.decode(self._given + self._held)[len(given_text) :]
        is_byte = _BYTE_TOKEN.fullmatch(self._tokenizer.id_to_token(token) or "")
        is_open = is_byte or text == self._held_text or text.endswith("\N{REPLACEMENT CHARACTER}")
        if is_open and not is_last:
            self._held_text = text
            return ""
        self._given = self._held
        self._held = []
        self._held_text = ""
        return text
