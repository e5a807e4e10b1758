"""What a causal language model has, besides its function `main`."""

from dataclasses import dataclass

# Each returns the logits of its last token, as [1, vocabulary]. `prefill` takes the tokens of a
# whole prompt, as [1, length]. `decode` takes one more, and its position, each as [1, 1].
PREFILL, DECODE = "prefill", "decode"
TOKENIZER = "tokenizer.json"
# How a note on a model starts that says why it has no such functions.
CANNOT_GENERATE = "It cannot generate text: "
# A cache holds the model's whole context, if that takes no more than this.
_MOST_CACHE_BYTES = 1 << 29


@dataclass(frozen=True)
class Language:
    """`context` is the most tokens that it was made for, and each takes `cache_bytes`.

    `chat` is what its chat template puts before and after a user's message, if it has one.
    """

    context: int
    vocabulary: int
    cache_bytes: int
    stop_tokens: tuple[int, ...]
    chat: tuple[str, str] | None

    @property
    def default_context(self) -> int:
        fitting = 1 << ((_MOST_CACHE_BYTES // self.cache_bytes).bit_length() - 1)
        return min(self.context, fitting)


@dataclass(frozen=True)
class Token:
    """An event: a new token, and the text that it adds. It followed `context` others.

    The `seconds` of one that `is_first` include the whole prompt.
    """

    id: int
    text: str
    context: int
    seconds: float
    is_first: bool
