"""Chooses the class of a model, by the `architectures` and the `auto_map` of its configuration."""

from typing import Any

import transformers

from passbench.engine.errors import InputError

_BARE = "AutoModel"


def own_classes(settings: dict[str, Any]) -> dict[str, str]:
    """The names of the repository's classes of models, by the auto class that loads each."""
    auto_map = settings.get("auto_map")
    pairs = auto_map.items() if isinstance(auto_map, dict) else ()
    return {auto: str(own).rpartition(".")[2] for auto, own in pairs if auto.startswith(_BARE)}


def named_class(settings: dict[str, Any]) -> Any:
    """The class of `transformers` that `architectures` names, or None."""
    for name in _architectures(settings):
        kind = getattr(transformers, name, None)
        if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
            return kind
    return None


def library_class(settings: dict[str, Any]) -> Any:
    """The one that is named, or else the auto class with the head that the name tells of."""
    autos = (getattr(transformers, _auto_for(name), None) for name in _architectures(settings))
    return named_class(settings) or next(filter(None, autos), transformers.AutoModel)


def auto_class_for_own_code(settings: dict[str, Any], model_name: str) -> Any:
    """None if the repository has no class for this model, and `transformers` has."""
    own = {
        auto: name for auto, name in own_classes(settings).items() if hasattr(transformers, auto)
    }
    architectures = _architectures(settings)
    by_name = [auto for auto, name in own.items() if name in architectures]
    by_head = [auto for auto in map(_auto_for, architectures) if auto in own]
    if found := by_name or by_head:
        return getattr(transformers, found[0])
    if not own or named_class(settings):
        return None
    if len(own) == 1:
        return getattr(transformers, next(iter(own)))
    if not architectures and _BARE in own:
        return transformers.AutoModel
    raise InputError(
        f"The `architectures` of {model_name} name none of the classes in its `auto_map`: "
        f"{', '.join(own.values())}."
    )


def _architectures(settings: dict[str, Any]) -> list[str]:
    names = settings.get("architectures")
    return [str(name) for name in names] if isinstance(names, list) else []


def _auto_for(architecture: str) -> str:
    """By the way that `transformers` names its classes."""
    if architecture.endswith("LMHeadModel"):
        return f"{_BARE}ForCausalLM"
    _, has_head, head = architecture.rpartition("For")
    return f"{_BARE}For{head}" if has_head and head[:1].isupper() else _BARE
