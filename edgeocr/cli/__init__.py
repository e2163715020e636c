"""One thin file per command. Heavy imports happen inside the command."""
