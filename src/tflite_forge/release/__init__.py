"""What is published: SDK archives, their SBOM and provenance, and how two of them differ."""
