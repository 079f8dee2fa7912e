"""Read other tools' fitted models."""
