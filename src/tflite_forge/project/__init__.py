"""The commands that set up and maintain a project and its machine: init, doctor and clean."""
