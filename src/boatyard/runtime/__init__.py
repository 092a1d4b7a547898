"""The store and the adapters, put together for the API and for activities alike."""
