"""Sources of machines."""
