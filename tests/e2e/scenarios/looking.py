"""The live view, beside real clients."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import Reply, bash, fail, say
from rig.processes import Terminal
from rig.registry import scenario
from rig.steps import CHECK_FAILED, DIALOG, JOBS, PERMISSION, VERIFIED, WORKING, turn_ends, write

EXPORT = """
[[check]]
name = "export written"
kind = "changed"
paths = ["out/**"]

[[check]]
name = "every order"
kind = "table"
path = "out/orders.csv"
rows = { same_as = "orders.jsonl" }
"""
LINKS = """
[[check]]
name = "links hold"
kind = "markdown"
path = "guide.md"
links = true
"""


def ask_of_a_client(s: Session, prompt: str, *replies: Reply) -> None:
    s.model(*replies, lane=prompt)
    s.run("donewatch allow", code=None)
    s.start("--permission-mode", "acceptEdits")
    s.prompt(prompt)


def five_clients(s: Session) -> Terminal:
    """Return the terminal of the one that asks for permission."""
    s.allow(JOBS)
    s.prepare()
    s.box.open_project("handbook", {".donewatch/guide.toml": LINKS})
    guide = write(s, "guide.md", "See the [overview](README.md).\n")
    ask_of_a_client(s, "done:guide Write a guide", guide, say("Written."))
    turn_ends(s, "Written.", VERIFIED)

    orders = "".join(f'{{"id": {number}}}\n' for number in range(120))
    s.box.open_project("billing", {".donewatch/export.toml": EXPORT, "orders.jsonl": orders})
    rows = write(s, "out/orders.csv", "id\n" + "".join(f"{number}\n" for number in range(100)))
    ask_of_a_client(s, "done:export Export the orders", rows, say("All are exported."))
    turn_ends(s, "All are exported.", CHECK_FAILED)

    s.box.open_project("storefront")
    ask_of_a_client(s, "Build the site", bash("./job build"), say("Built."))
    s.reached("build")
    s.expect(WORKING)

    s.box.open_project("search")
    ask_of_a_client(s, "Tune the ranking", fail(429, "rate_limit_error", "Slow down").forever())
    s.hook("StopFailure")
    s.expect("failed/rate_limit")

    s.box.open_project("api")
    ask_of_a_client(s, "Migrate the schema", bash("sh job migrate"), say("Migrated."))
    s.expect(PERMISSION, DIALOG)
    return s.window()


@scenario(setup="donewatch install --telemetry")
def top_beside_clients(s: Session) -> None:
    """`top` at two sizes, with each of its keys."""
    asking = five_clients(s)
    top = s.terminal("donewatch top")
    for size in ((80, 24), (108, 26)):
        top.resize(*size)
        top.see("─" * (size[0] - 30) + "\n")
        top.see("3 need you, 1 working, 1 done")
        names = [line[2:].split()[0] for line in top.screen().splitlines()[3:8]]
        assert names == ["api", "search", "billing", "handbook", "storefront"], top.screen()
    s.until("a cost for each", lambda: top.screen().count("$0.") >= 5)
    top.keys("j", "j")
    top.see("100 rows")

    with (s.box.home / "billing/out/orders.csv").open("a") as export:
        export.writelines(f"{number}\n" for number in range(100, 120))
    top.keys("v")
    top.see("2 need you, 1 working, 2 done")
    top.keys("/", "r", "a", "t", "e", "Enter", "a")
    top.see("1 needs you")
    top.keys("Escape", "r")
    top.see(f"--resume {s.id}")

    # A second view, in the client's own tmux server, as its user would have it.
    beside = s.terminal(f"TMUX= tmux -S {asking.socket} new-session donewatch top")
    beside.see("1 needs you")
    beside.keys("t")
    beside.see(DIALOG)
    beside.keys("Enter")
    top.see("2 working")


@scenario
def status_lines(s: Session) -> None:
    """`status --line` in the client's status line, and in that of tmux."""
    s.settings["statusLine"] = {"type": "command", "command": "donewatch status --line"}
    s.start()
    s.see("1 idle")
    tmux = f"TMUX= tmux -S {s.window().socket}"
    s.run(f"{tmux} set -g status-right '#(donewatch status --line)'")
    s.terminal(f"{tmux} new-session cat").see("1 idle")
