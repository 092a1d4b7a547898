"""Boatyard's own state: its master key, its backups, and how long it keeps history."""
