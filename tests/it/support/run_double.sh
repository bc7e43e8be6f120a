# Stands in for `claude -p`. Launch N plays the shell text in $HOME/play/N, else that in $HOME/play/rest.
# shellcheck shell=sh disable=SC1090,SC1091,SC2119,SC2120 # the plays, which call these, are written by the tests
play=$HOME/play
n=1
until mkdir "$play/launch-$n" 2>/dev/null; do n=$((n + 1)); done
cat > "$play/launch-$n/prompt"
printf '%s\n' "$@" > "$play/launch-$n/arguments"
own() { hook=$(sed 's/.*"command":"\([^"]*\)".*/\1/' "$1"); }
while [ $# -gt 0 ]; do
    case $1 in
    --session-id | --resume) id=$2 ;;
    --settings) echo "$2" > "$play/launch-$n/settings" ;;
    --plugin-dir) plugin=$2/hooks/hooks.json ;;
    esac
    shift
done
own "${plugin:-$play/launch-$n/settings}"
export CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ATTENDED=0

# Each event also reaches the hook as an installed one gets it: with no argument.
fire() {
    for line in "$hook" "${hook% run}"; do
        printf '{"session_id":"%s","cwd":"%s","hook_event_name":"%s"%s}' "$id" "$PWD" "$1" "${2:+,$2}" | sh -c "$line" >&2
    done
}
# What a play writes between `begin` and its end is the agent's, as if in one shell call.
begin() {
    prompt
    fire PreToolUse '"tool_name":"Bash"'
}
prompt() {
    transcripts=$CLAUDE_CONFIG_DIR/projects/$(printf %s "$PWD" | tr -c 'A-Za-z0-9' -)
    mkdir -p "$transcripts" && touch "$transcripts/$id.jsonl"
    fire UserPromptSubmit "\"prompt\":\"$(tr -c 'A-Za-z0-9:' ' ' < "$play/launch-$n/prompt")\""
}
reply() { echo '{"type":"assistant","parent_tool_use_id":null}'; }
stop() {
    reply
    fire Stop "\"background_tasks\":[$1],\"session_crons\":[]"
    echo '{"type":"result","subtype":"success","is_error":false,"result":"Done."}'
}
leave() { fire SessionEnd; exit "$1"; }
finish() { stop; leave 0; }
# As when the client kills its StopFailure hook.
api_error() {
    echo "{\"type\":\"assistant\",\"error\":\"$1\"}"
    echo '{"type":"result","subtype":"success","is_error":true}'
    leave 1
}
# A tool in a session of its own that ignores SIGTERM. Its pid goes to $HOME/stray.
stray() {
    perl -MPOSIX -e 'setsid; $SIG{TERM} = "IGNORE"; open my $f, ">", "$ENV{HOME}/stray"; print $f "$$\n"; close $f; sleep 600' > /dev/null 2>&1 &
    until [ -s "$HOME/stray" ]; do sleep 0.02; done
}
await() { until [ -e "$HOME/$1" ]; do sleep 0.02; done; }
hang() { echo $$ > "$HOME/hanging"; await never; }

if [ -e "$play/$n" ]; then . "$play/$n"; else . "$play/rest"; fi
