"""init, doctor and clean: the commands that look after a project and its machine."""
