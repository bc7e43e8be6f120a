"""Writes a line of JSON when a test of unittest begins, and one when it ends.

Django's runner reports through the same class.
"""

import json
import traceback
from collections.abc import Callable
from typing import Any
from unittest import TextTestResult

STATUSES = {
    "startTest": "began",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "stopTestRun": "run_ended",
}


def identify(test: Any) -> "dict[str, str]":
    """A test's module, and its name there. A fixture that fails stands for its whole module."""
    module, whole = type(test).__module__, test.id()
    if module == "unittest.loader":
        return {"suite": test._testMethodName}
    if module == "unittest.suite":
        return {"suite": whole.partition("(")[2].rstrip(")")}
    if not whole.startswith(module + "."):
        module = whole.rpartition(".")[0]
    return {"suite": module, "name": whole[len(module) :].lstrip(".")}


def reporting(method: str, report: str) -> "Callable[..., None]":
    original = getattr(TextTestResult, method)

    def wrapper(result: TextTestResult, *arguments: Any) -> None:
        original(result, *arguments)
        errors = [argument for argument in arguments if isinstance(argument, tuple)]
        if method == "addSubTest" and not errors:
            return
        message = "".join(traceback.format_exception(*errors[0], limit=-3)) if errors else ""
        test = identify(getattr(arguments[0], "test_case", arguments[0])) if arguments else {}
        with open(report, "a") as file:
            print(json.dumps({"status": STATUSES[method], "message": message, **test}), file=file)

    return wrapper


def report_to(report: str) -> None:
    for method in STATUSES:
        setattr(TextTestResult, method, reporting(method, report))
