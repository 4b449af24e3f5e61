"""The results of checks: how they are stored, which ones still count, and the release gate."""
