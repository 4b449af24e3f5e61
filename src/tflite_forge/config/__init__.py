"""YAML files to frozen values, each of which remembers its file and line."""
