"""`boatyard demo`: the whole lifecycle, through the real commands, with each claim checked."""
