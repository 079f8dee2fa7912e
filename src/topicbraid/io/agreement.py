"""Features join across files by label, so a label must mean one thing, and one thing must have one label."""

import pandas as pd

from .._errors import InputError
from ..columns.known_names import TAXON_PREFIX
from ..features.taxonomy import column_key, lineages
from .parsed import Parsed
from .table.tools import HTSEQ

_SEQUENCE_COLUMNS = ("sequence", "seq", "representativesequence")


def check_agreement(parts: list[Parsed], names: list[str]) -> None:
    """Compare each file with the one that lists the most features."""
    longest = max(range(len(parts)), key=lambda at: len(parts[at].features))
    first, first_name = parts[longest].features, names[longest]
    identities, versions = _identities(first), _versions(first.index)
    for part, name in zip(parts, names, strict=True):
        ids = part.features.index
        if parts[longest].format == HTSEQ != part.format and len(ids) >= 5 and _starts(first.index, ids):
            raise InputError(
                f"{name} is cut short: it ends at {ids[-1]!r}, where {first_name} goes on. Copy or count it again."
            )
        if identities is not None and (clash := _clash(identities, _identities(part.features))):
            raise InputError(
                f"{clash[0]!r} is {clash[1][-60:]!r} in {first_name}, but {clash[2][-60:]!r} in {name}. Each file "
                "numbers its own features, so they cannot be joined by label. Label them by sequence or by taxon."
            )
        new = ids[~ids.isin(first.index)] if len(versions) and not ids.equals(first.index) else ids[:0]
        if len(new) and (clash := _clash(versions[~versions.isin(ids)], _versions(new))):
            raise InputError(
                f"One gene is {clash[1]!r} in {first_name}, but {clash[2]!r} in {name}, and would count as two. "
                "Count all samples against one annotation, or remove the versions from the IDs."
            )


def _starts(whole: pd.Index, part: pd.Index) -> bool:
    return len(part) < len(whole) and whole[: len(part)].equals(part)


def _identities(features: pd.DataFrame) -> pd.Series | None:
    """The sequence or lineage of each feature that is only numbered, as ASV1 is."""
    sequences = (features[name] for name in features if column_key(name) in _SEQUENCE_COLUMNS)
    texts = next(sequences, lineages(features))
    if texts is None:
        return None
    return texts[features.index.str.fullmatch(TAXON_PREFIX + r"?[ _.-]?\d+", case=False)].dropna().astype(str)


def _versions(ids: pd.Index) -> pd.Series:
    """Ensembl IDs as they are written, indexed by their stable part."""
    written = pd.Series(ids, ids.str.extract(r"^(ENS[A-Z]*\d{6,})(?:\.\d+)?$", expand=False))
    return written[written.index.notna() & ~written.index.duplicated()]


def _clash(ours: pd.Series, theirs: pd.Series | None) -> tuple[str, str, str] | None:
    """A key and its two values, if most of the shared keys have two."""
    if theirs is None:
        return None
    pairs = pd.concat([ours, theirs], axis=1, join="inner", ignore_index=True)
    differing = pairs[pairs[0].map(column_key) != pairs[1].map(column_key)]
    return next(differing.itertuples(name=None)) if 2 * len(differing) > len(pairs) else None
