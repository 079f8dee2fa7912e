"""Give a column of text its type: numbers, dates, or categories."""

import re
import unicodedata
from itertools import product

import numpy as np
import pandas as pd

from .._errors import InputError, examples
from ..counts.record import Record
from ..labels import column_key
from .numbers import MISSING, parse_numbers

# Fewer spellings count as missing among words than among numbers: "none", "unknown" and "Na" may be groups.
_BLANK = re.compile(r"|NA|na|NaN|NAN|nan|(?i:n/a|<na>|#[a-z/0]+[!?]|#n/a|missing:.*|not[ _](?:collected|provided))")
_NAMES_UNITS = re.compile(r"subject|patient|donor|participant|mouse|cage|batch|run|plate|lane|cluster|group")
_NAMES_ID = re.compile(r"(?:^|[\W_])(?i:id)$|[a-z]I[Dd]$")
_NAMES_TIME = re.compile(r"day|week|month|year|hour|time|visit|date|^age")
_LABEL_LIKE = re.compile(r"0\d|\d{16}")
_DATE = re.compile(r"(.*?\d)(?:[T ]+(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?) ?(Z|UTC|[+-]\d\d:?\d\d)?)?", re.I)
_ORDERS = ["%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d"]
_DATE_FORMATS = ["%Y %m %d", "%Y %b %d", *(f"{order} {year}" for year, order in product(["%Y", "%y"], _ORDERS))]


def typed(
    texts: pd.Series,
    separator: str,
    record: Record,
    *,
    categorical: bool = False,
    missing: re.Pattern[str] | None = None,
) -> pd.Series:
    """The column as numbers or dates if all of it reads so in one way, and else as text.

    ``missing`` matches the missing values, where the file declares them.
    """
    name = str(texts.name)
    codes, distinct = pd.factorize(texts)
    given = np.array([not (missing or MISSING).fullmatch(text) for text in distinct], dtype=bool)
    if given.any() and not (categorical or _NAMES_UNITS.fullmatch(column_key(name)) or _NAMES_ID.search(name)):
        try:
            values = _numbers(list(distinct[given]), column_key(name), separator)
            values = _dates(list(distinct[given])) if values is None else values
        except InputError as doubt:
            record.warn(f"The column {name!r} is kept as text: {doubt}")
        else:
            if values is not None:
                return values.set_axis(np.flatnonzero(given)).reindex(codes).set_axis(texts.index)
    return packed(texts.map(_spellings(texts, record, missing)))


def as_numbers(texts: pd.Series, separator: str, missing: re.Pattern[str] | None = None) -> pd.Series:
    """A column that was declared to hold numbers."""
    given = [text for text in texts.unique() if not (MISSING.fullmatch(text) or (missing and missing.fullmatch(text)))]
    try:
        numbers = parse_numbers(given, _doubtful_marks(separator))
        if not np.isfinite(numbers).all():
            raise InputError(
                f"it holds {examples(np.array(given)[~np.isfinite(numbers)])}. Correct or empty those cells."
            )
    except InputError as error:
        raise InputError(f"The column {texts.name!r} is declared numeric, but {error}") from None
    column = texts.map(pd.Series(numbers, given)).astype(float)
    return column.astype(np.int64) if ((column % 1 == 0) & (column.abs() < 2**53)).all() else column


def _doubtful_marks(separator: str) -> str:
    """The marks that may be decimal marks or thousands separators in a file with this separator."""
    return {";": ".,", ",": ""}.get(separator, ",")


def packed(column: pd.Series) -> pd.Series:
    """Text as categories, if any value repeats."""
    column = column.astype(object)
    return column.astype("category") if column.nunique() < len(column) else column


def _numbers(distinct: list[str], key: str, separator: str) -> pd.Series | None:
    if all(text[:1].isalpha() for text in distinct[:50]):
        return None
    numbers = parse_numbers(distinct, _doubtful_marks(separator))
    if (failed := np.isnan(numbers)).any():
        if 2 * failed.sum() < len(distinct):
            odd = examples(np.array(distinct)[failed])
            raise InputError(f"it holds numbers, but also {odd}. Correct or empty those cells.")
        return None
    # 007, long serial numbers, and 1.1 beside 1.10 are labels, which a number would change or merge.
    if any(map(_LABEL_LIKE.match, distinct)) and not _NAMES_TIME.search(key):
        return None
    if twins := [text for text in set(distinct) & {f"{text}0" for text in distinct} if re.search(r"\.\d*[1-9]", text)]:
        raise InputError(f"{min(twins)[:-1]!r} and {min(twins)!r} may be two labels. If not, write the number one way.")
    numbers[np.isinf(numbers)] = np.nan
    if not ((numbers % 1 == 0).all() and abs(numbers).max() < 2**53):
        return pd.Series(numbers)
    whole = pd.Series(numbers.astype(np.int64))
    if "date" in key and whole.between(20_000, 70_000).all():  # a spreadsheet's day numbers
        return pd.to_datetime(whole, unit="D", origin="1899-12-30")
    if "date" in key and whole.between(19_000_101, 21_991_231).all():
        return _dates([f"{day // 10_000}-{day // 100 % 100}-{day % 100}" for day in whole])
    return whole


def _dates(distinct: list[str]) -> pd.Series | None:
    parts = []
    for text in distinct:
        # Codes such as 1.2.10 and 3-4-12 are labels; a year of two digits needs slashes, padding or a month's name.
        found = _DATE.fullmatch(text)
        if not found or not re.search(r"\d{4}|/.*/|[a-z]{3}|^\d\d\D\d\d\D\d\d$", found[1], re.IGNORECASE):
            return None
        parts.append(found)
    days = pd.Series([" ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[-/.,]", " ", found[1]).split()) for found in parts])
    if not (days.str.count(" ") == 2).any():
        return None
    readings = [pd.to_datetime(days, format=form, errors="coerce") for form in _DATE_FORMATS]
    complete = [dates for dates in readings if dates.notna().all()]
    if not complete:
        best = min(readings, key=lambda dates: dates.isna().sum())
        if 2 * best.isna().sum() <= len(best):
            odd = examples(np.array(distinct)[best.isna()])
            raise InputError(f"its dates are not all written one way ({odd}). Write them like 2024-01-31.")
        return None
    if differing := [text for text, *dates in zip(distinct, *complete, strict=True) if len(set(dates)) > 1]:
        raise InputError(f"{differing[0]!r} may have the day or the month first. Write dates like 2024-01-31.")
    stamps = [f"{day:%Y-%m-%d} {found[2] or ''}{found[3] or ''}" for day, found in zip(complete[0], parts, strict=True)]
    moments = pd.to_datetime(pd.Series(stamps), format="mixed", utc=True, errors="coerce").dt.tz_localize(None)
    return None if moments.hasnans else moments


def spelling_key(text: str) -> str:
    """What the spellings of one word share."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _spellings(texts: pd.Series, record: Record, missing: re.Pattern[str] | None) -> dict[str, str]:
    """Map each text that is not blank to itself, or to the commonest spelling of the same word."""
    distinct = texts.value_counts().index.tolist()
    spellings = {text: text for text in distinct if not (missing or _BLANK).fullmatch(text)}
    if "NA" in distinct and spellings and all(re.fullmatch("[A-Z]{2}", text) for text in spellings):
        spellings["NA"] = "NA"  # beside EU and AS, or other initials
    if len(distinct) == len(texts) > 1000:  # identifiers, not groups
        return spellings
    if all(text.lower() in ("true", "false") for text in spellings):
        return {text: text.capitalize() for text in spellings}
    words: dict[str, list[str]] = {}
    for text in spellings:
        words.setdefault(spelling_key(text), []).append(text)
    for word, forms in words.items():
        if len(forms) == 1:
            continue
        # Case tells genotypes and short codes apart (Aa and aa), but not words.
        if re.search(r"[^\W\d]{3}|^no$", word) and not re.search(r"[a-z][A-Z]", " ".join(forms)):
            spellings.update(dict.fromkeys(forms, forms[0]))
            record.note(f"In the column {texts.name!r}, {examples(forms[1:])} was read as {forms[0]!r}.")
        else:
            record.warn(f"The column {texts.name!r} has {examples(forms)}, kept apart. If they are one, spell it so.")
    return spellings
