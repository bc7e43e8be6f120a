"""Declaring scenarios, finding them, and choosing among them."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import overload

import scenarios
from rig.driver import Session

Play = Callable[[Session], None]

INSTALL = "donewatch install"


@dataclass(frozen=True)
class Scenario:
    name: str
    play: Play
    setup: str | None
    smoke: bool
    version: str | None

    @property
    def topic(self) -> str:
        return self.play.__module__.rpartition(".")[2].replace("_", "-")

    @property
    def needs_other_clients(self) -> bool:
        return self.topic == "other-clients"

    @property
    def recordable(self) -> bool:
        return self.play.__module__.startswith("scenarios.client.")


_SCENARIOS: dict[str, Scenario] = {}


@overload
def scenario(play: Play, /) -> Play: ...
@overload
def scenario(
    *, name: str = "", setup: str | None = INSTALL, smoke: bool = False, version: str | None = None
) -> Callable[[Play], Play]: ...
def scenario(
    play: Play | None = None,
    /,
    *,
    name: str = "",
    setup: str | None = INSTALL,
    smoke: bool = False,
    version: str | None = None,
) -> Play | Callable[[Play], Play]:
    """Register a scenario, by default under its function's name. `version` pins the client."""

    def register(play: Play) -> Play:
        entry = Scenario(name or play.__name__.replace("_", "-"), play, setup, smoke, version)
        if entry.name in _SCENARIOS:
            raise ValueError(f"two scenarios are called {entry.name}")
        _SCENARIOS[entry.name] = entry
        return play

    return register(play) if play else register


def discover() -> dict[str, Scenario]:
    for module in pkgutil.walk_packages(scenarios.__path__, "scenarios."):
        importlib.import_module(module.name)
    return _SCENARIOS


def matching(word: str, among: list[Scenario]) -> list[Scenario]:
    """The scenario of that name; failing that, those that fit as a topic, prefix or glob."""
    return [each for each in among if each.name == word] or [
        each
        for each in among
        if each.topic == word or each.name.startswith(word) or fnmatchcase(each.name, word)
    ]
