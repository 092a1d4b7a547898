"""Reaching a site: worker ─▶ the API server's relay ─▶ websocket ─▶ agent ─▶ address."""
