"""The compiled inner loops, and the memory layout that they read."""
