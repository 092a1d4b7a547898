"""Pure functions from observed state to decisions. `plan` and the real run share them."""
