"""Columns of sample metadata: their types, and what they mean for a study."""
