"""Loads a `.pt2` archive as an exported program."""

import os
import re
from pathlib import Path
from typing import Any

from torch.export.pt2_archive import PT2ArchiveReader
from torch.export.pt2_archive._package import _load_exported_programs
from torch.utils import _pytree

from passbench.engine.errors import InputError, UntrustedError, first_line
from passbench.engine.steps.torch_vetting import hazard_in


def load_program(path: Path, trusted: bool) -> Any:
    try:
        with path.open("rb") as file, PT2ArchiveReader(file) as archive:
            if not trusted:
                if hazard := hazard_in(archive):
                    raise UntrustedError(
                        f"{path.name} can run code when it is loaded: it holds {hazard}."
                    )
                os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"
            names = archive.get_file_names()
            for name in (name for name in names if name.startswith("models/")):
                _stand_in_for_containers(archive.read_string(name))
            # torch.export.load would also load compiled packages, for which we have no use.
            programs = _load_exported_programs(archive, names, None)
    except InputError:
        raise
    except Exception as error:
        cause = first_line(error.__cause__ or error)[:200]
        raise InputError(f"PyTorch cannot load {path.name}: {cause}") from error
    if not programs:
        raise InputError(f"{path.name} holds no exported program. Save one with torch.export.save.")
    program = programs.get("model") or next(iter(programs.values()))
    # Guards are Python source that only checks arguments.
    program._guards_code = []
    return program


def _stand_in_for_containers(graph: str) -> None:
    """Arguments and results can be in classes of a library that is not here, as in Transformers.

    Only their tensors matter to a compiler, so any container will do.
    """
    for name in set(re.findall(r'\\"type\\": \\"([\w.]+)\\"', graph)):
        if name not in _pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE:
            _register_container(name)


def _register_container(name: str) -> None:
    class Container:
        def __init__(self, values: Any, context: Any) -> None:
            self.values, self.context = list(values), context

    _pytree.register_pytree_node(
        Container,
        lambda box: (box.values, box.context),
        Container,
        serialized_type_name=name,
        to_dumpable_context=lambda context: context,
        from_dumpable_context=lambda context: context,
        flatten_with_keys_fn=lambda box: (
            [(_pytree.SequenceKey(n), value) for n, value in enumerate(box.values)],
            box.context,
        ),
    )
