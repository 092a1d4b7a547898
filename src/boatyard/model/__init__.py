"""Observed state, plans, records and the payloads that travel through Temporal."""
