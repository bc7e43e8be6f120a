#!/usr/bin/env bash
# The Verify step of action.yml.
set -euo pipefail

[ -n "$BASE" ] || { echo "This is no pull request: give the input 'base'." >&2; exit 2; }

# Prints ID=NAME for each id in a comment "/donewatch accept ID" by a person who may write to the repository.
# A line in a code fence does not count, and nor does an id that follows other words.
accepted() {
    # shellcheck disable=SC2016 # the variable is jq's
    local query='.[] | select(.user.type == "User") | .user.login as $name | .body | gsub("```[\\s\\S]*?(```|$)"; "") | splits("\r?\n")
        | capture("^ {0,3}/donewatch +accept(?<ids>([ ,`]+[0-9a-f]{12}\\b)+)"; "i") | "\($name) \(.ids | gsub("[,`]"; " "))"'
    local comments name ids id
    comments=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$1/comments" --jq "$query") || return
    while read -r name ids; do
        [ -n "$ids" ] || continue
        case $(gh api "repos/$GITHUB_REPOSITORY/collaborators/$name/permission" --jq .permission) in
        admin | write) for id in $ids; do echo "$id=$name"; done ;;
        *) echo "The comment of $name does not count, since they may not write to the repository." >&2 ;;
        esac
    done <<<"$comments"
}

flags=(--base="$BASE" --contract-from="$BASE" --format proof --annotate)
# A merge queue has the number in the name of its branch.
if [[ ${PULL_REQUEST:-} =~ (^|/pr-)([0-9]+)(-[0-9a-f]+)?$ ]]; then
    words=$(accepted "${BASH_REMATCH[2]}") ||
        echo "::warning::The comments cannot be read, so no finding is accepted. Give the job 'pull-requests: read'."
    for word in $words; do flags+=(--accept "$word"); done
fi

read -ra task_and_arguments <<<"$TASK"
status=0
proof=$(donewatch verify "${flags[@]}" -- "${task_and_arguments[@]}") || status=$?
printf '%s\n' "$proof" >>"$GITHUB_STEP_SUMMARY"
# The proof quotes the pull request's lines, which the runner must not take for commands.
fence=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
printf '::stop-commands::%s\n%s\n::%s::\n' "$fence" "$proof" "$fence"
exit $status
