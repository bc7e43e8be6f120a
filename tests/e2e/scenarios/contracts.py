"""Contracts: what the model says counts for nothing, what it leaves behind decides."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import Reply, bash, say, tool
from rig.registry import scenario
from rig.steps import (
    BAD_CONTRACT,
    CHECK_FAILED,
    DEFAULT_CHECKS,
    INTERRUPTED,
    NO_CHANGES,
    TURN_OVER,
    VERIFIED,
    WORKING,
    plain_turn,
    turn_ends,
    working_at,
    write,
)

MINIMAL = "donewatch install --minimal"
PROMPT = "done:export Export the orders"
WRITTEN = "orders are written"
HEADER = "header is right"
CHECKS = f"""
[[check]]
name = "{WRITTEN}"
kind = "changed"
paths = ["out/**"]

[[check]]
name = "{HEADER}"
kind = "command"
run = "grep -qx id,total out/orders.csv"
"""
HELD_CHECK = """
[[check]]
name = "slow"
kind = "command"
run = "./job check"
"""


def start_with(s: Session, task: str, contract: str = CHECKS) -> None:
    s.box.write(f".donewatch/{task}.toml", contract)
    s.run("donewatch allow")
    s.start("--permission-mode", "acceptEdits")


def export(s: Session, header: str = "id,total") -> Reply:
    return write(s, "out/orders.csv", f"{header}\n1,9.50\n")


def assert_results(s: Session, written: str, header: str) -> None:
    results = {check["name"]: check["result"] for check in s.status()["checks"]}
    assert results == {WRITTEN: written, HEADER: header}, results


def complete_export(s: Session) -> None:
    s.model(export(s), say("Exported.").held("answer"))
    start_with(s, "export")
    s.prompt(PROMPT)
    working_at(s, "answer")
    turn_ends(s, "Exported.", VERIFIED)


@scenario(smoke=True)
def contract_nothing_done(s: Session) -> None:
    """The model says that it is done, and wrote nothing."""
    start_with(s, "export")
    plain_turn(s, PROMPT, "All done.", CHECK_FAILED)
    assert_results(s, "failed", "skipped")


@scenario(smoke=True)
def contract_verified(s: Session) -> None:
    """The work is done; a new prompt, which names no task, voids that."""
    complete_export(s)
    assert_results(s, "passed", "passed")
    plain_turn(s, "Export the refunds too", "All done.", TURN_OVER)


@scenario
def contract_asked_again(s: Session) -> None:
    """Old edits do not pass a new request for the same task."""
    complete_export(s)
    plain_turn(s, "done:export Add the new orders", "All done.", CHECK_FAILED)


@scenario(smoke=True)
def contract_gate_fixed(s: Session) -> None:
    """The gate sends the failure back, and the model mends it."""
    s.model(say("All done."), export(s).held("fix"), say("Exported."))
    start_with(s, "export", f'on_missing = "block"\n{CHECKS}')
    s.prompt(PROMPT)
    s.reached("fix")
    before, after = s.api.requests()
    assert WRITTEN not in before
    assert WRITTEN in after, "the model was not told which check failed"
    working_at(s, "fix")
    turn_ends(s, "Exported.", VERIFIED)


@scenario
def contract_gate_released(s: Session) -> None:
    """A check that never passes blocks max_blocks times, tool calls between or not."""
    s.model(
        export(s, "id"),
        say("First try."),
        export(s, "total"),
        say("Second try."),
        say("Third try."),
    )
    start_with(s, "export", f'on_missing = "block"\nmax_blocks = 2\n{CHECKS}')
    s.prompt(PROMPT)
    turn_ends(s, "Third try.", CHECK_FAILED)
    assert_results(s, "passed", "failed")
    blocked = [
        hook["stop_hook_active"] for hook in s.capture.hooks if hook["hook_event_name"] == "Stop"
    ]
    assert blocked == [False, True, True], blocked


@scenario
def contract_gate_escaped(s: Session) -> None:
    """Esc while the gate runs its checks gives no verdict; the next turn gets one."""
    s.model(export(s), say("Exported."))
    start_with(s, "export", f'on_missing = "block"\n{CHECKS}{HELD_CHECK}')
    s.prompt(PROMPT)
    s.reached("check")
    s.keys("Escape")
    s.hook("Interrupt")
    s.expect(INTERRUPTED)
    s.release("check")
    s.model(say("It is all there."))
    s.prompt("Go on")
    turn_ends(s, "It is all there.", VERIFIED)


@scenario
def contract_outlives_print_mode(s: Session) -> None:
    """Under -p the client exits at once, and the checks go on without it."""
    s.model(export(s), say("Exported."))
    s.box.write(".donewatch/export.toml", CHECKS + HELD_CHECK)
    s.run("donewatch allow")
    s.start_headless(PROMPT, "--permission-mode", "acceptEdits")
    s.reached("check")
    s.gone()
    s.release("check")
    s.expect(VERIFIED)


@scenario
def contract_unknown_task(s: Session) -> None:
    """A mistyped task is pointed out before the model has said a word."""
    s.model(say("All done.").held("answer"))
    start_with(s, "export")
    s.prompt("done:nosuch Export the orders")
    s.reached("answer")
    s.see("UserPromptSubmit says")  # how the client shows a hook's systemMessage
    s.expect(WORKING)
    s.release("answer")
    turn_ends(s, "All done.", BAD_CONTRACT)


# With the core events alone nothing is heard before Stop, so these have no earlier checkpoint.


@scenario(setup=MINIMAL)
def contract_minimal_nothing_done(s: Session) -> None:
    """Under the default contract, a turn that changed nothing is not complete."""
    s.model(say("All done."))
    start_with(s, "default")
    s.prompt("Export the orders")
    turn_ends(s, "All done.", NO_CHANGES)


@scenario(setup=MINIMAL)
def contract_minimal_work_done(s: Session) -> None:
    """The default contract passes, though no prompt hook took a baseline."""
    s.model(export(s), say("Exported."))
    start_with(s, "default")
    s.prompt("Export the orders")
    turn_ends(s, "Exported.", DEFAULT_CHECKS)
    assert_results(s, "passed", "passed")


@scenario(setup=MINIMAL)
def contract_minimal_gate_fixed(s: Session) -> None:
    """The gate holds at the very Stop that binds."""
    s.model(export(s, "id"), say("First try."), export(s), say("Exported."))
    start_with(s, "default", f'on_missing = "block"\n{CHECKS}')
    s.prompt("Export the orders")
    s.hook("Stop")
    turn_ends(s, "Exported.", DEFAULT_CHECKS)


@scenario
def contract_delegated(s: Session) -> None:
    """What a subagent commits in a worktree of its own is the session's work, once it is merged."""
    s.allow("Bash")
    agent = tool("Agent", description="Export", prompt="Write it", isolation="worktree")
    merge = "git merge $(git branch --format='%(refname:short)' --no-merged)"
    s.model(agent, say("It is under way."), bash(merge), say("Merged."))
    commit = "mkdir out && echo id,total > out/orders.csv && git add out && git commit -m Export"
    s.model(bash(commit), say("Committed."), lane="Write it")
    start_with(s, "export")
    s.prompt(PROMPT)
    turn_ends(s, "Merged.", VERIFIED)


@scenario(setup=None)
def a_gate_on_feature_gets_a_test(s: Session) -> None:
    """The agent adds a function and no test, and is sent back for one."""
    test = "from src import cart\ndef test_{0}():\n    assert cart.{0}([2, 4]) == {1}\n"
    s.box.write("test_total.py", test.format("total", 6))
    s.box.write(".gitignore", "__pycache__\n")
    s.run("/usr/bin/python3 -m venv --system-site-packages --without-pip .venv")
    s.run("echo .venv >> .gitignore && donewatch install && donewatch init feature")
    s.run("sed -i '2i on_missing = \"block\"' .donewatch/feature.toml && donewatch allow")
    s.allow("Bash")
    code = bash("printf 'def mean(prices):\\n    return total(prices) / 2\\n' >> src/cart.py")
    s.model(
        code, say("Done."), bash(f"echo '{test.format('mean', 3)}' > test_mean.py"), say("Tested.")
    )
    s.start()
    s.prompt("Add the mean done:feature")
    s.until("the test", lambda: "Tested." in s.screen(), timeout=60)
    s.expect("complete/verified")
    assert "still pass without the change" in s.api.requests()[2]
