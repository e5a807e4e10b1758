"""Loads a `.pt2` archive as an exported program, on the CPU.

Only the graph and the weights are read. Example inputs and compiled code stay in the archive.
"""

import io
import json
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.export.pt2_archive import PT2ArchiveReader

from passbench.engine.compiler.torch_private import (
    read_storages,
    schema,
    serialize,
    unpickle_custom_object,
)
from passbench.engine.errors import InputError, UntrustedError, first_line
from passbench.engine.frontends.torch.graph import GraphReader

SAVED_NAMES = "passbench_saved_names"
# Up to PyTorch 2.7, an archive is a plain ZIP file with the graph and two pickles.
_OLD_GRAPH = "serialized_exported_program.json"


def load_program(path: Path, trusted: bool) -> Any:
    """Its arguments and results are flat, and a weight with an odd name has a plain one."""

    def needs_trust(hazard: str) -> None:
        if not trusted:
            raise UntrustedError(f"{path.name} can run code when it is loaded: it holds {hazard}.")

    try:
        with zipfile.ZipFile(path) as old:
            if _OLD_GRAPH in old.namelist():
                return _Loader(old.read, needs_trust).old_program()
        with path.open("rb") as file, PT2ArchiveReader(file) as archive:
            graphs = [name for name in archive.get_file_names() if name.startswith("models/")]
            if not graphs:
                raise InputError(
                    f"{path.name} holds no exported program. Save one with torch.export.save."
                )
            graph = "models/model.json" if "models/model.json" in graphs else graphs[0]
            return _Loader(archive.read_bytes, needs_trust).program(archive, graph)
    except InputError:
        raise
    except Exception as error:
        cause = first_line(error.__cause__ or error)[:200]
        raise InputError(f"PyTorch cannot load {path.name}: {cause}") from error


def saved_name(program: Any, target: str) -> str:
    """The name that the file has for the weight or buffer that the program calls `target`."""
    return str(program.graph_module.meta[SAVED_NAMES].get(target, target))


class _Loader:
    def __init__(self, read: Callable[[str], bytes], needs_trust: Callable[[str], None]) -> None:
        self._read = read
        self._needs_trust = needs_trust
        self._reader = GraphReader(needs_trust)

    def program(self, archive: Any, member: str) -> Any:
        graph = self._reader.program(json.loads(self._read(member)))
        model = member.removeprefix("models/").removesuffix(".json")
        weights = self._values(archive, model, "weights")
        constants = self._values(archive, model, "constants")
        return self._assembled(graph, weights, constants)

    def old_program(self) -> Any:
        document = json.loads(self._read(_OLD_GRAPH))
        if document["schema_version"]["major"] != schema.SCHEMA_VERSION[0]:
            raise ValueError("it is from PyTorch before 2.6. Export and save it with a later one.")
        graph = self._reader.program(document)
        weights = self._unpickled("serialized_state_dict.pt")
        constants = self._unpickled("serialized_constants.pt")
        return self._assembled(graph, weights, constants)

    def _assembled(self, graph: Any, weights: dict[str, Any], constants: dict[str, Any]) -> Any:
        deserializer = serialize.ExportedProgramDeserializer()
        program = deserializer.deserialize(graph, self._checked(weights), self._checked(constants))
        renamed = self._reader.renamed_weights
        program.graph_module.meta[SAVED_NAMES] = {new: old for old, new in renamed.items()}
        return program

    def _checked(self, values: dict[str, Any]) -> dict[str, Any]:
        for name, value in values.items():
            if not isinstance(value, torch.Tensor):
                self._needs_trust(f"a weight that is no tensor ({name[:80]})")
        return {self._reader.weight_name(name): value for name, value in values.items()}

    def _values(self, archive: Any, model: str, kind: str) -> Any:
        folder = f"data/{kind}/"
        if f"{folder}{model}.pt" in archive.get_file_names():
            # PyTorch 2.8 pickles them all together.
            return self._unpickled(f"{folder}{model}.pt")
        table = json.loads(self._read(f"{folder}{model}_{kind}_config.json"))["config"]
        payloads = {name: self._reader.read(schema.PayloadMeta, table[name]) for name in table}
        storages = read_storages(archive, schema.PayloadConfig(payloads), folder)
        return {
            name: self._unpickled(folder + payload.path_name)
            if payload.use_pickle
            else _view(storages[payload.path_name], payload)
            for name, payload in payloads.items()
        }

    def _unpickled(self, member: str) -> Any:
        data = self._read(member)
        if member.startswith(("data/constants/custom_obj_", "data/constants/opaque_obj_")):
            self._needs_trust(f"a pickled object ({member})")
            return unpickle_custom_object(data) if "/custom_" in member else pickle.loads(data)
        if not data:
            return {}
        try:
            return torch.load(io.BytesIO(data), weights_only=True, map_location="cpu")
        except Exception:  # A weights-only load rejects with many kinds of error.
            self._needs_trust(f"a pickle that is more than tensors ({member})")
            return torch.load(io.BytesIO(data), weights_only=False, map_location="cpu")


def _view(storage: Any, payload: Any) -> Any:
    """Tied weights share one storage."""
    meta = payload.tensor_meta
    tensor = storage.as_strided(
        serialize.deserialize_size(meta.sizes),
        serialize.deserialize_stride(meta.strides),
        serialize.deserialize_storage_offset(meta.storage_offset),
    )
    return torch.nn.Parameter(tensor, meta.requires_grad) if payload.is_param else tensor
