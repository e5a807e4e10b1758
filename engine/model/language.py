"""What a causal language model has, besides its function `main`."""

from dataclasses import dataclass

from passbench.engine.errors import InputError
from passbench.engine.model.tokenizers import BuiltTokenizer
from passbench.resources.export.prompts import Chat
from passbench.resources.export.sampling import Settings

# Each returns the logits of its last token, as [1, vocabulary]. `prefill` takes the tokens of a
# whole prompt, as [1, length]. `decode` takes one more, and its position, each as [1, 1].
PREFILL, DECODE = "prefill", "decode"
# How a note on a model starts that says why it has no such functions.
CANNOT_GENERATE = "It cannot generate text: "
# A cache holds the model's whole context, if that takes no more than this.
_MOST_CACHE_BYTES = 1 << 29

# A prompt's tokens, and how to go on from them.
Prompted = tuple[tuple[int, ...], Settings]


@dataclass(frozen=True)
class Prompting:
    """How a text becomes tokens. A refusal says why there is no `tokenizer`, or no `chat`.

    `around` is what the chat template put before and after a message when the model was opened.
    """

    tokenizer: BuiltTokenizer | None = None
    chat: Chat | None = None
    around: tuple[str, str] | None = None
    refusal: str = ""
    chat_refusal: str = ""


@dataclass(frozen=True)
class Language:
    """`context` is the most tokens that it was made for, and each takes `cache_bytes`.

    `settings` are from its `generation_config.json`, which also has those that are `not_applied`.
    Past a `steady_context` its rotary frequencies change. If it `refills`, so must its cache.
    """

    context: int
    vocabulary: int
    cache_bytes: int
    settings: Settings
    not_applied: tuple[str, ...]
    prompting: Prompting
    steady_context: int | None
    refills: bool

    @property
    def chat(self) -> bool:
        """Whether it has a chat template."""
        return bool(self.prompting.chat or self.prompting.chat_refusal)

    @property
    def refill_at(self) -> int | None:
        """The position of the token for which `prefill` must run again."""
        return self.steady_context if self.refills else None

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


def not_a_language_model(name: str) -> InputError:
    return InputError(
        f"{name} is no causal language model from Hugging Face. Only such a model generates, as "
        "a folder or as hf:OWNER/NAME."
    )


def cannot_generate(name: str, note: str) -> InputError:
    """`note` starts with CANNOT_GENERATE."""
    return InputError(f"{name} is a language model. {note}")
