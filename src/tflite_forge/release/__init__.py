"""Packs checked builds as a release (archives, SBOM, provenance), and compares releases."""
