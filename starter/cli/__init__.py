"""The `boatyard` command. Heavy imports happen inside commands, so that it starts quickly."""
