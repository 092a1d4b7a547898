"""Places that hold snapshots."""
