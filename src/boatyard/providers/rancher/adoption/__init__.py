"""Adopting an RKE2 or K3s cluster, however it was laid out."""
