"""The steps of operations. Each is safe to repeat, and looks before it changes."""
