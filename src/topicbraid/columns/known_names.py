from ..io.known_names import is_row_counter as is_row_counter
from ..io.known_names import names_ids as names_ids
