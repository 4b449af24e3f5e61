"""Reads the YAML configuration into frozen values, and reports errors by file and line."""
