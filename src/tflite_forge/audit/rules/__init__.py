"""The audit's rules for ELF files."""
