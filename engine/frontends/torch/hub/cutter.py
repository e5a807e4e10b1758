"""Cuts a model's function `main` into `.pt2` files. For workers."""

from typing import Any

from passbench.engine.frontends.torch.cutter import TorchCutter
from passbench.engine.frontends.torch.hub.exporting import export_main
from passbench.engine.frontends.torch.hub.loading import load_model
from passbench.engine.model.model import Source


class FolderCutter(TorchCutter):
    def _load(self, source: Source) -> Any:
        return export_main(load_model(source)[0], source)[0]
