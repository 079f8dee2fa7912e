"""Delimited text and workbooks: cells, labels and layout."""
