"""Five clients in three worktrees, and a user who goes by `top` and the status line.

`tests/e2e/picture` takes the README's picture from here.
"""

from __future__ import annotations

import json
from functools import partial

from rig.driver import Session
from rig.mock_api import Reply, bash, say
from rig.picture import svg
from rig.processes import Terminal
from rig.registry import scenario
from rig.steps import CHECK_FAILED, DIALOG, JOBS, PERMISSION, VERIFIED, WORKING, turn_ends, write

PICTURE = (112, 27)
SETUP = "donewatch install --statusline && donewatch allow && donewatch allow --command 'grep -q'"
CONTRACT = '[[check]]\nname = "tests"\nkind = "tests"\nrunner = "node"\n'
DATES = "exports.year = (text) => {};\n"
TEST = """const assert = require('node:assert');
require('node:test')('a short year is of this century', () => {{
  assert.strictEqual(require('./dates').year('26'), {});
}});
"""


def ask(s: Session, title: str, prompt: str, *replies: Reply) -> Terminal:
    s.model(*replies)
    s.start("--permission-mode", "acceptEdits")
    if title:
        s.type(f"/rename {title}")
        s.see(f"─ {title} ─")
    s.prompt(prompt)
    return s.window()


def in_worktree(s: Session, branch: str) -> None:
    s.run(f"git worktree add -qb {branch} ../{branch}")
    s.box.enter(s.box.home / branch)


def is_as_wide(terminal: Terminal, columns: int) -> bool:
    return columns - 4 <= terminal.width() <= columns


def shows(s: Session, terminal: Terminal, name: str, *texts: str) -> None:
    for columns in (200, 80):
        terminal.resize(columns, 30)
        s.until("a new drawing", partial(is_as_wide, terminal, columns))
        for text in texts:
            terminal.see(text)
        s.attachments[f"{name}-{columns}.txt"] = terminal.screen().encode()


@scenario(setup=SETUP)
def a_day_at_the_desk(s: Session) -> None:
    """A failure is fixed with two words, a review is accepted, and a dialog is found."""
    s.allow(JOBS)
    s.box.write(".donewatch/fix.toml", CONTRACT)
    s.box.write("dates.js", DATES.format("2000 + Number(text)"))
    s.box.write("dates.test.js", TEST.format(2026))
    s.prepare()
    guide = write(s, "GUIDE.md", "How to install\n")
    ask(s, "guide", 'Write a guide done:"grep -q install GUIDE.md"', guide, say("Written."))
    turn_ends(s, "Written.", VERIFIED)
    s.see("✓ typed command complete")
    asking = ask(s, "migration", "Migrate the schema", bash("sh job migrate"))
    s.expect(PERMISSION, DIALOG)

    in_worktree(s, "old-years")
    code = write(s, "dates.js", DATES.format("1900 + Number(text)"))
    test = bash("sed -i s/2026/1926/ dates.test.js")
    s.allow("Bash(sed *)")
    ask(s, "", "Years are of the last century done:fix", code, test, say("Changed."))
    turn_ends(s, "Changed.", "uncertain/needs_review")
    ask(s, "site", "Build the site", bash("./job build"))
    s.reached("build")
    s.expect(WORKING)

    in_worktree(s, "fix-dates")
    wrong = write(s, "dates.js", DATES.format("Number(text)"))
    ask(s, "", "Take long years too done:fix", wrong, say("All tests pass."))
    turn_ends(s, "All tests pass.", CHECK_FAILED)
    shows(s, s.window(), "status-line", '✗ failed "tests" · 2 others need you')

    top = s.terminal("donewatch top")
    shows(s, top, "top", "NEXT", "3 need you, 1 working, 1 done", "migration · main", "fix-dates")
    top.resize(*PICTURE)
    top.keys("j")
    top.see("26 !== 2026")
    s.until("a new drawing", lambda: top.width() == PICTURE[0])
    s.attachments["top.svg"] = svg(top.screen("-e"), PICTURE[0]).encode()

    right = write(s, "dates.js", DATES.format("Number(text) + (text.length < 3 ? 2000 : 0)"))
    s.model(right, say("Fixed."))
    s.prompt("Fix it")
    turn_ends(s, "Fixed.", VERIFIED)
    assert "26 !== 2026" in json.dumps([each.request for each in s.api.exchanges])
    s.see("✓ fix complete")

    top.keys("/", *"review", "Enter", "A", *"Meant", "Enter")
    top.see("complete/accepted")
    top.keys("Escape")
    top.see("1 needs you, 1 working, 3 done")
    beside = s.terminal(f"TMUX= tmux -S {asking.socket} new-session 'donewatch next; cat'")
    beside.see(DIALOG)
    beside.keys("Enter")
    top.see("2 working, 3 done")
