"""Source trees: fetched, copied from a checkout, and patched."""
