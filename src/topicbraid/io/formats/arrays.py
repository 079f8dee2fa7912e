from ..arrays import nonzeros  # noqa: F401
