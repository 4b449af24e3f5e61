"""`bisect`: finds the flags or the commit that broke a check, by building each candidate."""
