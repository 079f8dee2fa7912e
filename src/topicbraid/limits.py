"""Stated limits, set well above real use, and checks that an argument lies within bounds."""

from numbers import Integral, Real

from ._errors import InputError

MAX_K = 500
MAX_SAMPLES = 200_000_000
MAX_FEATURES = 20_000_000
MAX_COUNT = 10**12  # in one cell of the table
MAX_DESIGN_VALUES = 25_000_000  # distinct samples times confounders' terms
MAX_LEVELS = 1_000  # of a covariate or a confounder, or of the groups in a predictive check
MAX_ALIGNED_TOPICS = 6_000  # in all the models of one alignment; K=1..100 has 5,050
MAX_UNPACKED_BYTES = 200 * 2**30  # of a file that is read piece by piece
MAX_HELD_BYTES = 4 * 2**30  # of a file that is unpacked whole: .qza, .xlsx, JSON, metadata
MAX_PACKING_RATIO = 900  # unpacked size over packed size, once past RATIO_FREE_BYTES
RATIO_FREE_BYTES = 16 * 2**20
MAX_LINE_LENGTH = 64 * 2**20
STREAM_ABOVE_BYTES = 2**30  # backed="auto" leaves a larger matrix on disk


def check_whole(name: str, value: object, low: int, high: int | None = None) -> None:
    """Refuse an argument that is not a whole number within these bounds."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or int(value) < low
        or (high is not None and int(value) > high)
    ):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_threshold(threshold: object) -> None:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise InputError(f"threshold must be a membership from 0 to 1, such as 0.1, not {threshold!r}.")
