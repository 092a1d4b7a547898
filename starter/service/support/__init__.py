"""Support bundles: what somebody who helps needs to see, with the secrets taken out."""
