"""What `gh` asks of GitHub for a pull request, served on the Unix socket `github.sock`.

The comments and the writers come from `github.json`, which also gets the pull requests.
"""

import json
import socketserver
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

STATE = Path("github.json")
REPOSITORY = {
    "id": "R",
    "name": "shop",
    "owner": {"login": "team"},
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}


def graphql(state: dict[str, Any], query: str, variables: dict[str, Any]) -> dict[str, Any]:
    pulls, given = state.setdefault("pulls", []), variables.get("input", {})
    if "createPullRequest" in query:
        number = len(pulls) + 1
        url = f"http://github.localhost/team/shop/pull/{number}"
        known = {"id": str(number), "number": number, "url": url, "state": "OPEN"}
        pulls.append(given | known | {"isDraft": given.get("draft", False)})
        return {"createPullRequest": {"pullRequest": known}}
    if query.startswith("mutation"):
        pull = pulls[int(given["pullRequestId"]) - 1]
        pull |= {"isDraft": True} if "ToDraft" in query else {"body": given["body"]}
        return {}
    if "pullRequests(" in query:
        head = variables.get("headBranch") or variables.get("headRefName")
        nodes = [pull for pull in pulls if pull["headRefName"] == head]
        return {"repository": REPOSITORY | {"pullRequests": {"nodes": nodes}}}
    if "pr_number" in variables:
        return {"repository": {"pullRequest": pulls[variables["pr_number"] - 1]}}
    return {"repository": REPOSITORY} if "RepositoryInfo" in query else {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        state, path = json.loads(STATE.read_text()), self.path.split("?")[0].split("/")
        if path[-1] == "comments":
            self.answer(state["comments"])
        else:
            self.answer({"permission": "write" if path[-2] in state["writers"] else "read"})

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        state = json.loads(STATE.read_text())
        data = graphql(state, asked["query"].strip(), asked.get("variables") or {})
        STATE.write_text(json.dumps(state))
        self.answer({"data": data})

    def answer(self, value: Any) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_: Any) -> None:
        pass


socketserver.UnixStreamServer("github.sock", Handler).serve_forever()
