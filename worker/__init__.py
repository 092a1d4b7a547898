"""The worker process, and the embedded stack with its supervisor."""
