"""What a metadata column means for a study: levels or a quantity, and who was sampled."""

import re

import numpy as np
import pandas as pd

from ..labels import column_key

MOST_CODES = 12
SUBJECT_NAMES = ("subject", "hostsubject", "patient", "donor", "participant", "individual")
_BATCH_WORDS = re.compile(r"batch|(?<![a-z])(?:run|lane|plate|library|flowcell|kit|chemistry)(?![a-z])", re.IGNORECASE)


def is_numeric(values: pd.Series) -> bool:
    """Whether the values are numbers or times, whatever they stand for."""
    return bool(values.dtype.kind in "iufmM")


def is_quantity(values: pd.Series) -> bool:
    """Whether a group, batch or adjusting column is a quantity, and not codes for levels.

    Up to 12 values are levels, as are whole numbers that run without gaps from 0 or 1 and all repeat. A column that
    the user declared numeric is named in ``attrs["numeric"]``, which a table passes on to its columns.
    """
    if not is_numeric(values):
        return False
    if values.name in values.attrs.get("numeric", ()):
        return True
    sizes = values.value_counts().sort_index()
    if len(sizes) <= MOST_CODES:
        return False
    if values.dtype.kind in "mM":
        return True
    found = sizes.index.to_numpy(dtype=float)
    is_run = found[0] in (0, 1) and (np.diff(found) == 1).all()
    return not (is_run and sizes.min() > 1)


def is_batch_name(name: object) -> bool:
    return bool(_BATCH_WORDS.search(str(name)))


def subject_column(samples: pd.DataFrame) -> str | None:
    """The column that is plainly named as the subject, if it repeats. Of several, that with the fewest subjects."""
    sizes = {
        name: values.nunique()
        for name, values in samples.items()
        if column_key(name).removesuffix("id") in SUBJECT_NAMES and 1 < values.nunique() < values.count()
    }
    return min(sizes, key=sizes.__getitem__, default=None)
