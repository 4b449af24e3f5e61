"""One request class for each command.

A request's fields are the command's options. Its flags, its --help, its Python keywords and
docs/commands.md are all made from them.
"""
