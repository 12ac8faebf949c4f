"""A site's menu: a few entries, each with its tabs. `portal/menu.py` says what they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode


@dataclass(frozen=True)
class Tab:
    """A tab is marked on every page whose route starts with `route`, or with one in `also`."""

    label: str
    route: str
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    label: str
    icon: str  # a Material Symbol
    tabs: tuple[Tab, ...]
    keeps: tuple[str, ...] = ()  # query parameters that follow a person from tab to tab


class MenuLink(NamedTuple):
    label: str
    url: str
    is_current: bool
    icon: str = ""


@dataclass(frozen=True)
class Menu:
    entries: tuple[Entry, ...] = ()

    def label_of(self, route: str) -> str | None:
        return next((t.label for e in self.entries for t in e.tabs if t.route == route), None)

    def tab_of(self, route: str) -> Tab | None:
        """Returns the tab with the longest route that this one starts with."""
        matches = {
            start: tab
            for entry in self.entries
            for tab in entry.tabs
            for start in (tab.route, *tab.also)
            # Every route starts with the home page's, which is empty.
            if route == start or (start and route.startswith(start))
        }
        return matches[max(matches, key=len)] if matches else None

    def links(
        self, home: str, path: str, query: Mapping[str, str], may_open: Callable[[str], bool]
    ) -> tuple[list[MenuLink], list[MenuLink]]:
        """Returns the entries and the tabs to show at `path`. An entry opens its first tab."""
        current = self.tab_of(path.removeprefix(home))
        entries, tabs = [], []
        for entry in self.entries:
            if not (shown := [tab for tab in entry.tabs if may_open(tab.route)]):
                continue
            is_current = current in entry.tabs
            entries.append(MenuLink(entry.label, home + shown[0].route, is_current, entry.icon))
            if is_current and len(shown) > 1:
                kept = urlencode({name: query[name] for name in entry.keeps if query.get(name)})
                ending = f"?{kept}" if kept else ""
                tabs = [MenuLink(t.label, home + t.route + ending, t == current) for t in shown]
        return entries, tabs
