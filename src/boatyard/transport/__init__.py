"""Clients for the servers that clusters are made of."""
