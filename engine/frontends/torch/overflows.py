"""Watches the values inside a PyTorch program for those at the limit of f16. For workers."""

from collections.abc import Sequence
from typing import Any

import torch

from passbench.engine.frontends.framework import count_at_limit


def overflows_in(module: Any, arguments: Sequence[Any]) -> int:
    watcher = _Watcher(module)
    watcher.run(*arguments)
    return watcher.count


class _Watcher(torch.fx.Interpreter):  # type: ignore[misc]
    count = 0

    def run_node(self, n: Any) -> Any:
        result = super().run_node(n)
        if isinstance(result, torch.Tensor) and result.dtype == torch.float16:
            self.count += count_at_limit([result.detach().numpy()])
        return result
