"""Adopting a cluster that kubeadm made without Boatyard."""
