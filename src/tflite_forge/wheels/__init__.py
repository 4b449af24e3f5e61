"""Makes Python wheels from a build's extension modules."""
