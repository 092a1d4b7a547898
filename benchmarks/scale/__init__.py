"""A thousand clusters, and a cluster of a thousand nodes: in memory, on real Temporal."""
