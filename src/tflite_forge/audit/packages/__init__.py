"""Audits wheels, AARs and APKs."""
