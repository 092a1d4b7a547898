"""Kinds of cluster."""
