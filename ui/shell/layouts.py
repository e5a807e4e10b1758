"""Where the groups of commands stand in each kind of page's menus, and what its toolbar holds."""

from dataclasses import dataclass

from PySide6.QtWidgets import QMenu, QToolBar, QWidget

from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.menus import Item, menu

# None is a separator.
_Row = tuple[str | None, ...]


@dataclass(frozen=True)
class Layout:
    """`menus` lists groups, and `toolbar` the names of commands."""

    menus: dict[str, _Row]
    toolbar: _Row = ()

    def make_menus(self, page: QWidget, own: Commands, shared: Commands) -> list[QMenu]:
        placed = {group for groups in self.menus.values() for group in groups}
        if unknown := own.groups.keys() - placed:
            raise ValueError(f"No menu has the group '{unknown.pop()}'.")
        menus = []
        for title, groups in self.menus.items():
            items: list[Item] = []
            for group in groups:
                items += (*own.groups[group], *shared.groups[group]) if group else (None,)
            menus.append(menu(page, title, *items))
        return menus

    def fill_toolbar(self, bar: QToolBar, own: Commands, shared: Commands) -> None:
        named = shared.named | own.named
        for name in self.toolbar:
            if name:
                bar.addAction(named[name])
            else:
                bar.addSeparator()


_OPENING = ("open", "reopen", "workspace", None)
_VIEW = ("tabs", None, "banner", None, "theme", "palette")
_HELP = ("errors", "about")

WELCOME = Layout({"&File": (*_OPENING, "cancel", None, "close"), "&View": _VIEW, "&Help": _HELP})

MODULE = Layout(
    {
        "&File": (*_OPENING, "weights", None, "save results", None, "close"),
        "&View": ("panels", *_VIEW),
        "&Run": ("run", "run control", None, "run setup", "cancel", "timeout"),
        "&Help": _HELP,
    },
    ("open", None, "choose_weights", "run"),
)

MODEL = Layout(
    {
        "&File": (
            *_OPENING,
            *("pipeline file", None),
            *("export", "take step", "save results", None),
            "close",
        ),
        "&Edit": ("undo", None, "edit step", "step tools", "reset"),
        "&View": (
            *("steps", "walk", None),
            *("read IR", None),
            *("find", "find step", "jump", None),
            *("panels", *_VIEW),
        ),
        "&Build": ("build", "cancel", None, "recipe", "timeout"),
        "&Run": ("run", "run control", None, "run setup", "baselines", None, "tune"),
        "&Kernel": ("profile", None, "edit kernel"),
        "&Check": ("check", "check builds", None, "blame", None, "compare"),
        "&Help": _HELP,
    },
    (
        *("open", None),
        *("route", "target", "dimensions", "flags", None),
        *("undo", "redo", "reset_all", None),
        *("compile", "run", "check", "tune", "export", "badge"),
    ),
)
