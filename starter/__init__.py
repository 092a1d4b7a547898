"""Starts and signals workflows, and answers questions: the service, its API and the CLI."""
