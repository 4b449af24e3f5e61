"""Debian packages of a build, and the apt repository of a release."""
