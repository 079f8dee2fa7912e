"""The search for a good optimum, on a small copy of the counts."""
