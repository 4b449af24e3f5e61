"""The results of checks: how they are stored, and which failures still count."""
