"""Adopting a running cluster, and releasing one. Neither restarts anything, or needs a workflow."""
