"""Fetches the sources and tools that a profile needs into the cache, and records their digests."""
