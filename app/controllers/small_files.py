"""Reads and writes files for the window, and says on the page how that went."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from passbench.engine.errors import InputError
from passbench.engine.pipeline.hazards import UntrustedRecipe
from passbench.engine.planner.unknown_passes import unknown_pass_in
from passbench.ui.shell.page import Page
from passbench.ui.widgets.job_slot import JobSlot

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Loader(Protocol[T_co]):
    def __call__(self, path: Path, /, *, trust: bool) -> T_co: ...


def save_in_background(page: Page, write: Callable[[Path], None], path: Path) -> None:
    """For a file that may be large. Closing the page waits for it."""
    job = JobSlot(page)
    job.done.connect(lambda: page.status.show_idle(f"Saved {path}"))
    job.failed.connect(page.banner.show_error)
    job.start(lambda _: write(path))


def save(page: Page, write: Callable[[Path], None], path: Path) -> bool:
    try:
        write(path)
    except InputError as error:
        page.banner.show_error(str(error))
        return False
    page.status.show_idle(f"Saved {path}")
    return True


def load(
    page: Page, read: Loader[T], use: Callable[[Path, T], None], path: Path, trust: bool = False
) -> None:
    """A file that needs trust is used once the user has given it."""
    try:
        content = read(path, trust=trust)
    except UntrustedRecipe as error:
        if complaint := unknown_pass_in(error.recipe, path.name):
            page.banner.show_error(complaint)
        else:
            trusting = partial(load, page, read, use, path, True)
            page.banner.offer(str(error), "Trust and Open", trusting)
    except InputError as error:
        page.banner.show_error(str(error))
    else:
        page.banner.hide()
        use(path, content)
