"""One module for each command. Its `run` carries out the request and prints the result."""
