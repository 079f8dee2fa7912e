from .sheet import cell_text as cell_text
from .sheet import find_header as find_header
