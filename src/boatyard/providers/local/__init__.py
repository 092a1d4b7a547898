"""A real control plane as processes on loopback, with simulated kubelets."""
