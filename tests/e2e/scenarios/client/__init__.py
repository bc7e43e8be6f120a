"""What the client does. These call no donewatch command, so they can be recorded."""
