"""Runs commands in containers: Docker, Podman or bubblewrap, behind one small interface."""
