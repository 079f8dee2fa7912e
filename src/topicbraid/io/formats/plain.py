"""Counts in a table of text or a workbook: a named tool's if its signature shows, and else a plain table."""

from dataclasses import replace
from pathlib import Path

from ..._errors import InputError, examples
from ..files import kind_of
from ..known_names import HTSEQ, are_features
from ..parsed import Parsed, Request
from ..table.annotations import mark_annotations
from ..table.counts import read_counts
from ..table.layout import Axis, Table, find_layout
from ..table.orientation import orient
from ..table.sheet import Sheet, open_sheet
from ..table.stacked_ranks import refuse_stacked_ranks
from . import bracken, cosmx, emu, epi2me, humann, kaiju, kraken, long_table, mothur, peaks, qiime_barplot, rna_seq

# Each gives None unless the table has its signature. The first three stream the rows, so they precede the others.
_TOOLS = (
    *(mothur.read_shared, mothur.read_compressed, kraken.read_report),
    *(bracken.read_bracken, kaiju.read_kaiju, emu.read_emu, humann.read_humann, epi2me.read_epi2me),
    *(qiime_barplot.read_barplot, cosmx.read_cosmx, rna_seq.read_quantifier, rna_seq.read_featurecounts),
    *(rna_seq.read_star, rna_seq.read_idxstats, rna_seq.read_htseq, peaks.read_peaks, long_table.read_long),
)
_HAVE_LAYERS = (mothur.SHARED, rna_seq.STAR, long_table.LONG)


def read_plain(path: Path, request: Request) -> Parsed:
    sheet = open_sheet(path, request.layer)
    return read_sheet(sheet, path, replace(request, layer=None) if kind_of(path) == "xlsx" else request)


def read_sheet(sheet: Sheet, path: Path, request: Request) -> Parsed:
    request.record.notes += sheet.notes
    table = Table(sheet, path, request)
    if "relativeabundance" in table.keys and "cladename" in table.keys:
        raise InputError(f"{path.name} holds MetaPhlAn's relative abundances, not counts. Topic models need counts.")
    parsed = next(filter(None, (read(table) for read in _TOOLS)), None) or _read_plain_table(table)
    if parsed.format not in _HAVE_LAYERS:
        request.refuse_layer(path)
    refuse_stacked_ranks(parsed, path, by_rank_column=request.annotations != [])
    return parsed


def _read_plain_table(table: Table) -> Parsed:
    path, request, layout = table.path, table.request, find_layout(table)
    rows, columns = layout.rows, layout.columns
    has_summary = rna_seq.set_aside_summary(layout, rows)
    default = "columns" if columns.counts.sum() == 1 else None
    labels = [axis.names(axis.counts & axis.labelled) for axis in (rows, columns)]
    side = "columns" if has_summary else orient(labels[0], labels[1], layout.corner, path, request, default)
    if side == "rows":
        rna_seq.set_aside_summary(layout, columns)
    mark_annotations(layout, side)
    if side == "rows":
        _refuse_metadata(columns, table)
    parsed = read_counts(layout, HTSEQ if has_summary else "table", side)
    ids = parsed.features.index
    maybe_long = len(parsed.samples) == 1 and len(parsed.features.columns)
    if not ids.is_unique and (maybe_long or 2 * ids.nunique() <= len(ids)):
        raise InputError(
            f"{path.name} has duplicate feature labels ({examples(ids[ids.duplicated()].unique())}). If it has a row "
            "for each pair of sample and feature, head those columns sample, feature and count; else give each "
            "feature its own label."
        )
    return parsed


def _refuse_metadata(columns: Axis, table: Table) -> None:
    """A few columns of numbers among many of text are more likely facts about the samples than their counts."""
    names, n_others = columns.names(columns.counts), int(columns.describes.sum())
    if 0 < len(names) < min(10, n_others / 2) and table.request.samples_in is None and not are_features(names):
        raise InputError(
            f"{table.path.name} looks like sample metadata: beside {n_others} other columns, only {examples(names)} "
            "could be counts. Give it as metadata= (--metadata), or if they are counts, pass samples_in='rows'."
        )
