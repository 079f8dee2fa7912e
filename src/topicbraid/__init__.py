"""How many topics are in a count table, and what does each one mean?"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi and load on first use, which keeps `import topicbraid` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
