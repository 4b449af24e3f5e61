"""Finds the flags or the commit that broke a check, with real builds."""
