"""A model's tokenizer as `transformers` builds it, kept so that only `tokenizers` need load."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passbench.engine.errors import InputError, first_line
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import GRAPH_BYTES

TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class BuiltTokenizer:
    """`transformers` replaces parts of the folder's file, by the tokenizer's class and settings.

    `changes` has those parts, as JSON. The vocabulary is seldom among them.
    """

    changes: str = field(repr=False)
    splits_special_tokens: bool

    @staticmethod
    def of(backend: Any, folder: Path) -> "BuiltTokenizer":
        built = json.loads(backend.to_str()) | {"truncation": None, "padding": None}
        stored = _stored_in(folder)
        changes = _changed(built, stored)
        changes["model"] = _changed(built["model"], stored.get("model", {}))
        return BuiltTokenizer(json.dumps(changes), backend.encode_special_tokens)

    def as_json(self, folder: Path) -> str:
        stored = _stored_in(folder)
        changes = json.loads(self.changes)
        model = stored.get("model", {}) | changes["model"]
        return json.dumps(stored | changes | {"model": model}, ensure_ascii=False)

    def load(self, folder: Path) -> Any:
        """For workers."""
        from tokenizers import Tokenizer

        text = self.as_json(folder)
        try:
            tokenizer = Tokenizer.from_str(text)
        except Exception as error:  # The library has no class of its own.
            raise _damaged(folder, error) from error
        tokenizer.encode_special_tokens = self.splits_special_tokens
        return tokenizer


def _changed(built: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in built.items() if key not in stored or stored[key] != value}


def _stored_in(folder: Path) -> dict[str, Any]:
    if not (file := folder / TOKENIZER).is_file():
        return {}
    try:
        stored: dict[str, Any] = json.loads(read_text(file, GRAPH_BYTES))
    except ValueError as error:
        raise _damaged(folder, error) from error
    # Older files write a merge as one text.
    if merges := stored.get("model", {}).get("merges"):
        pairs = [each.split(" ") if isinstance(each, str) else each for each in merges]
        stored["model"]["merges"] = pairs
    return stored


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(f"{folder / TOKENIZER} is damaged: {first_line(error)}")
