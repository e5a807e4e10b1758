"""Reads a file for its tab, on a job's thread."""

from contextlib import suppress
from pathlib import Path

from passbench.app.session.model_text import EDITABLE_BYTES
from passbench.app.session.paths import absolute, is_scratch, text_draft_path
from passbench.engine import Control, InputError, UntrustedError, open_model
from passbench.engine.checks.results import Results, is_results
from passbench.engine.checks.results_opening import open_results
from passbench.engine.frontends.detection import detect
from passbench.engine.frontends.opening import unread_model
from passbench.engine.logs.reading import is_trace
from passbench.engine.model.lit_cases import cases_in
from passbench.engine.model.model import Model
from passbench.engine.modules.module import Module, is_module, open_module
from passbench.engine.pipeline.run_lines import pass_lists_in
from passbench.engine.storage.files import read_text
from passbench.engine.trace.export import INDEX
from passbench.engine.trace.idle_workers import start_spare

# A path is that of a log or a trace folder, which its tab reads bit by bit.
Opened = Model | Module | Results | Path


def read_for_a_tab(path: str, trust: bool, control: Control) -> Opened:
    """Text that the user is working on gets its tab even if it does not parse."""
    if is_results(path):
        return open_results(path, control)
    if is_trace(Path(path)):
        return Path(path).parent if Path(path).name == INDEX else Path(path)
    if is_module(path):
        return open_module(path, control)
    start_spare()
    text = _mlir_in(Path(path))
    case = 1 if len(cases_in(text)) > 1 else 0
    try:
        return open_model(path, control, trust=trust, case=case)
    except UntrustedError:
        raise
    except InputError:
        is_in_work = is_scratch(absolute(path)) or text_draft_path(path).exists()
        if Path(path).is_file() and (is_in_work or case or pass_lists_in(text)):
            return unread_model(path, case)
        raise


def _mlir_in(path: Path) -> str:
    """Empty for any other file, and for one that is too large for the editor."""
    with suppress(InputError):
        if (format := detect(path)).is_mlir and format.is_text:
            return read_text(path, EDITABLE_BYTES)
    return ""
