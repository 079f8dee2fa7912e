"""Which way round a table is. The shape never decides."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..._errors import InputError, examples
from ...labels import column_key
from ..known_names import are_barcodes, are_features, names_features, names_samples, seem_samples
from ..parsed import Request

_OTHER = {"rows": "columns", "columns": "rows"}


def orient(
    rows: Sequence[str], columns: Sequence[str], corner: str, path: Path, request: Request, default: str | None = None
) -> str:
    """Where the samples are, "rows" or "columns", from the labels of both and the heading of the row labels."""
    labels = {"rows": rows, "columns": columns}
    if request.samples_in is not None:
        _refuse_contradiction(labels, request.samples_in, path, request)
        return request.samples_in
    side, reason = _by_annotations(labels, request)
    if side is None:
        clues = _clues(labels, corner)
        if len(clues) > 1 or not (clues or default):
            raise InputError(_question(labels, clues, path, request))
        side, reason = next(iter(clues.items()), (default, "it has one column of counts"))
    assert side is not None
    request.record.note(f"Samples are in {side}: {reason}.")
    return side


def refuse_transposed(samples: pd.Index, features: pd.Index, side: str, request: Request) -> None:
    """A format fixes the layout, but a table is easily put into it the wrong way round."""
    looks_wrong = are_features(samples[:20]) and (are_barcodes(features) or seem_samples(features))
    if looks_wrong and request.samples_in != side:
        raise InputError(
            f"Its samples are labelled like features ({examples(samples)}), and its features like samples "
            f"({examples(features)}). Save it transposed, or if it is right, pass samples_in={side!r} (--samples-in)."
        )


def _refuse_contradiction(labels: dict[str, Sequence[str]], given: str, path: Path, request: Request) -> None:
    for annotations, side in (request.metadata, given), (request.taxonomy, _OTHER[given]):
        if annotations and not annotations.key(labels[side])[1] and annotations.key(labels[_OTHER[side]])[1]:
            raise InputError(
                f"{path.name} was to be read with samples in {given}, but {annotations.name} names its {_OTHER[side]} "
                f"({examples(labels[_OTHER[side]])}). Pass samples_in={_OTHER[given]!r} (--samples-in {_OTHER[given]})."
            )


def _by_annotations(labels: dict[str, Sequence[str]], request: Request) -> tuple[str | None, str]:
    for annotations in request.metadata, request.taxonomy:
        if annotations is None:
            continue
        shares = {
            side: (annotations.key(names)[1] or len(annotations.renamed_by_r(names))) / max(1, len(names))
            for side, names in labels.items()
        }
        for side, other in _OTHER.items():
            # Samples and features that are both numbered match on both sides, which tells nothing.
            if shares[side] > 10 * shares[other]:
                return side if annotations is request.metadata else other, f"{annotations.name} names the {side}"
    return None, ""


def _clues(labels: dict[str, Sequence[str]], corner: str) -> dict[str, str]:
    clues = {}
    if names_samples(corner) or names_features(corner) or column_key(corner) in ("taxid", "taxonomyid"):
        clues["rows" if names_samples(corner) else "columns"] = f"the row labels are headed {corner!r}"
    for side, names in labels.items():
        if are_features(names):
            clues.setdefault(_OTHER[side], f"the {side} are labelled like features ({examples(names, 1)})")
        elif are_barcodes(names):
            clues.setdefault(side, f"the {side} are labelled like cells ({examples(names, 1)})")
    # A corner cell may name the columns, or be left from a transposition. S1, S2 cast doubt on it, but prove nothing.
    numbered = [side for side, names in labels.items() if seem_samples(names)]
    if len(clues) == 1 and len(numbered) == 1 and not any(are_features(n) or are_barcodes(n) for n in labels.values()):
        clues.setdefault(
            numbered[0], f"the {numbered[0]} are labelled like samples ({examples(labels[numbered[0]], 1)})"
        )
    return clues


def _question(labels: dict[str, Sequence[str]], clues: dict[str, str], path: Path, request: Request) -> str:
    known = " but ".join(clues.values()) or " and ".join(
        f"its {side} are {examples(names) if names else 'unlabelled'}" for side, names in labels.items()
    )
    for side, names in labels.items():
        if len(set(names)) < len(names):
            known += f" (as samples, the {side} would have duplicate sample labels: give each its own)"
    if request.metadata is not None:
        known += f"; {request.metadata.name} has {request.metadata.some_labels}, which does not settle it"
    return (
        f"Cannot tell whether the samples of {path.name} are its rows or its columns: {known}. "
        "Pass samples_in='rows' or 'columns' (--samples-in rows, --samples-in columns)."
    )
