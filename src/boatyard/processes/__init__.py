"""Programs on this machine: fetching them, running them once, and having them supervised."""
