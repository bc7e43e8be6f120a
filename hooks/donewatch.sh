#!/bin/sh
# The plugin's hook. A plugin cannot bring the binaries, and a client that starts from a desktop has a short PATH.

command -v donewatch-hook >/dev/null && exec donewatch-hook
for folder in "${CARGO_HOME:-$HOME/.cargo}/bin" "$HOME/.local/bin" "${XDG_DATA_HOME:-$HOME/.local/share}/donewatch/bin" /usr/local/bin /opt/homebrew/bin; do
    [ -x "$folder/donewatch-hook" ] && exec "$folder/donewatch-hook"
done

# Said once a session: a hook that fails would put an error on the screen at every event.
if [ "$(grep -Ec '"hook_event_name": ?"SessionStart"')" != 0 ]; then
    echo '{"systemMessage":"donewatch is not watching: its plugin needs the programs donewatch and donewatch-hook on the PATH. Install them, or run: claude plugin disable donewatch"}'
fi
