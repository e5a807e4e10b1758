"""Collects a program's weights for an archive while it is imported."""

import re
from pathlib import Path
from typing import Any

import torch

from passbench.engine.pipeline.flags import SMALLEST_PARAMETER
from passbench.engine.storage.archives import save_archive

_TYPES = (torch.float32, torch.float16, torch.bfloat16)


class HeldWeights:
    """Tensors that share their data, as tied weights do, are held once."""

    def __init__(self, names: dict[str, Any]) -> None:
        """`names` has those that the model knows by a name."""
        self._names = {tensor.data_ptr(): name for name, tensor in reversed(names.items())}
        self._keys: dict[object, str] = {}
        self._bytes: dict[str, Any] = {}

    def key_for(self, tensor: Any) -> str:
        """Empty for one that stays in the IR."""
        if tensor.dtype not in _TYPES or tensor.nbytes < SMALLEST_PARAMETER:
            return ""
        tensor = tensor.detach().contiguous()
        if (identity := (tensor.data_ptr(), tensor.dtype, tensor.shape)) not in self._keys:
            name = re.sub(r"[^\w.]", "_", self._names.get(identity[0], "weights"), flags=re.ASCII)
            self._keys[identity] = key = f"{name}.{len(self._keys)}"
            self._bytes[key] = tensor.flatten().view(torch.uint8).numpy()
        return self._keys[identity]

    def save(self) -> Path | None:
        return save_archive(self._bytes) if self._bytes else None
