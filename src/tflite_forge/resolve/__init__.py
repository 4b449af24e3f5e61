"""Turns what a profile declares into files in the cache, each known by its digest."""
