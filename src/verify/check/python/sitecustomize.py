"""Makes Python import a project's code from the files that are being checked.

An editable install points at the folder where it was made. That is the wrong one in a scratch
copy, and in a linked worktree. Python loads this module at its start, by PYTHONPATH.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False  # to import typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

CHECKED, *ORIGINALS = os.environ.get("DONEWATCH_SOURCES", "").split(os.pathsep)
PROJECT = os.environ.get("DONEWATCH_PROJECT", "")
HERE = os.path.dirname(__file__)
PREFIXES = [os.path.realpath(it) for it in (sys.prefix, sys.base_prefix)]


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def redirected(path: str) -> str:
    """The place among the checked files of a path in an original. Dependencies stay."""
    real = os.path.realpath(path)
    around = [it for it in (*ORIGINALS, CHECKED, HERE, *PREFIXES) if is_inside(real, it)]
    nearest = max(around, key=len, default=CHECKED)
    if nearest not in ORIGINALS or "site-packages" in real.split(os.sep):
        return path
    return CHECKED + real[len(nearest) :]


class Redirect:
    """Asks the other finders, which may map names to paths by themselves."""

    @classmethod
    def find_spec(
        cls, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        after = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        found = (it.find_spec(name, path) for it in after if hasattr(it, "find_spec"))
        spec = next((it for it in found if it), None)
        if not spec or not spec.has_location or not spec.origin:
            return spec
        origin = spec.origin if set(ORIGINALS) == {CHECKED} else redirected(spec.origin)
        source = os.path.join(PROJECT, "src", name, "__init__.py")
        if path is None and "site-packages" in origin.split(os.sep) and os.path.exists(source):
            origin = source  # the project was installed as a copy, which has its old code
        if origin == spec.origin or not (origin.endswith(".py") or os.path.exists(origin)):
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin)


def run_the_hidden_one() -> None:
    """This module takes the place of the system's or the project's own."""
    spec = PathFinder.find_spec("sitecustomize", [it for it in sys.path if it != HERE])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if CHECKED:
    sys.path[:] = [redirected(it) if it else it for it in sys.path]
    sys.meta_path.insert(0, Redirect)
if "DONEWATCH_UNITTEST_REPORT" in os.environ:
    from donewatch_unittest import report_to

    # Taken out, so that the programs that a test starts do not report too.
    report_to(os.environ.pop("DONEWATCH_UNITTEST_REPORT"))
run_the_hidden_one()
