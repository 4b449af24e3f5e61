"""One module for each group of commands. Every task in them joins the collection."""
