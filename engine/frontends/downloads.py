"""Fetches a model from the Hugging Face hub into the hub's own cache. For workers."""

import json
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from passbench.engine.errors import InputError, first_line
from passbench.engine.extras import require
from passbench.engine.frontends.model_folders import CODE, PATTERNS
from passbench.engine.jobs.control import Listener, Progress
from passbench.engine.jobs.privacy import allow_downloads
from passbench.engine.model.hub_names import repository_of
from passbench.engine.storage.files import read_text

_MEGABYTE = 1_000_000


def download(emit: Listener, name: str, trust: bool) -> Path:
    """Its folder. The repository's own code comes only with `trust`."""
    require("huggingface_hub", f"Opening {name}")
    allow_downloads()
    from huggingface_hub import errors, snapshot_download

    repository, _, revision = repository_of(name).partition("@")
    try:
        folder = snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=[each for each in PATTERNS if trust or each != CODE],
            ignore_patterns="*/*",
            tqdm_class=_reporter(emit, "Downloading"),
        )
        for other in _repositories_with_code_for(Path(folder)) if trust else ():
            snapshot_download(other, allow_patterns=CODE, tqdm_class=_reporter(emit, "Downloading"))
    except errors.HFValidationError as error:
        raise InputError(f"{name} is no name of a model. Write hf:OWNER/NAME.") from error
    except errors.GatedRepoError as error:
        remedy = "Accept its terms on the hub, and log in with 'hf auth login'"
        raise InputError(f"{repository} is gated. {remedy}.") from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(f"The hub has no model {repository} that you may read.") from error
    except Exception as error:  # The network, the hub and the disk fail with many kinds of error.
        raise InputError(f"Cannot download {repository}: {first_line(error)[:300]}") from error
    return Path(folder)


def _repositories_with_code_for(folder: Path) -> list[str]:
    """An `auto_map` may name a class in another one, as OWNER/NAME--module.Class."""
    named = []
    for file in folder.glob("*config.json"):
        with suppress(ValueError, AttributeError):
            classes = json.dumps(json.loads(read_text(file)).get("auto_map"))
            named += re.findall(r'"([\w./-]+)--\w+\.\w+"', classes)
    return sorted(set(named))


def _reporter(emit: Listener, title: str) -> Any:
    """A class of progress bars that become events. Several threads update them."""
    from tqdm import tqdm

    lock, shown = threading.Lock(), [0]

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": False})

        def display(self, *arguments: Any, **options: Any) -> None:
            with lock:
                if self.unit == "B" and (done := int(self.n) // _MEGABYTE) > shown[0]:
                    shown[0] = done
                    emit(Progress(title, done, max(int(self.total or 0) // _MEGABYTE, done), "MB"))

    return Reporter
