"""Will these files load and run there? ELF facts against a board and a system."""
