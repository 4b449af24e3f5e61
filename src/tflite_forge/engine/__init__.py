"""Runs commands in containers: Docker or Podman, or bubblewrap, behind one small interface."""
