# shellcheck shell=bash
# For scripts that try built programs: an empty home with a repository, a stand-in for the client, and the programs in $bin.

home=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$home"' EXIT
mkdir "$home/tools" "$home/project"
cd "$home/project" || exit
ln -s "$(command -v git)" "$home/tools/git"
printf '#!/bin/sh\necho "2.1.358 (Claude Code)"\n' >"$home/tools/claude"
chmod +x "$home/tools/claude"
watch=off
hook=donewatch-hook

at_home() {
    env -i HOME="$home" CLAUDE_CONFIG_DIR="$home/client" DONEWATCH_HOME="$home/state" DONEWATCH_WATCH="$watch" \
        DONEWATCH_CONFIG="$home/config.toml" PATH="${bin:?}:$home/tools:/usr/bin:/bin" "$@"
}

# Usage: fire SESSION EVENT [ARGUMENT]...
fire() {
    printf '{"session_id":"%s","cwd":"%s","hook_event_name":"%s","prompt":"Go","tool_name":"Bash","background_tasks":[],"session_crons":[]}' \
        "$1" "$PWD" "$2" >"$home/payload"
    at_home env CLAUDE_PID=$$ "$hook" "${@:3}" <"$home/payload"
    # What a script writes during a tool call is the agent's work.
    [ "$2" != UserPromptSubmit ] || fire "$1" PreToolUse "${@:3}"
}

# Usage: ends_as SESSION STATE
ends_as() {
    fire "$1" Stop
    { at_home donewatch wait "$1" --timeout 1m || true; } | grep "^$2"
}

mkdir .donewatch
cat >.donewatch/default.toml <<'END'
[[check]]
name = "work"
kind = "changed"
paths = ["result"]

[[check]]
name = "right"
kind = "command"
run = "grep -q right result"
END
at_home git init --quiet
at_home git add --all
at_home git -c user.name=Test -c user.email=test@example.com commit --quiet --message Start
