"""What particular programs put in their tables besides counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..._errors import InputError
from ...features.taxonomy import column_key
from ..parsed import Request
from .delimited import Row
from .sheet import Sheet

STAR, HTSEQ = "STAR gene counts", "htseq-count"

_SUMMARY = re.compile(
    r"(?:X?__)?(?:no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous.*"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)
_STRANDS = ["unstranded", "stranded_first", "stranded_second"]

# Programs that write a file for each sample: the column of counts, and another that tells the program.
_ONE_SAMPLE = {
    "Bracken": ("newestreads", "krakenassignedreads"),
    "salmon": ("numreads", "effectivelength"),
    "kallisto": ("estcounts", "efflength"),
    "RSEM": ("expectedcount", "effectivelength"),
}
_NOT_COUNTS = {
    "relativeabundance": "MetaPhlAn's relative abundances, not counts",
    "daughterlevels": "mothur's summary of every rank at once, in which each read is counted many times",
}


@dataclass
class Tool:
    """A program's table, which has its samples in columns."""

    name: str
    samples: dict[int, str]  # the columns of counts and their samples' labels; "" stands for the file's name
    dropped: list[int] = field(default_factory=list)  # values that describe one sample, such as TPM
    estimated: bool = False


def is_summary(label: str) -> bool:
    """Whether this is one of htseq-count's or STAR's tallies of reads that went to no gene."""
    return "_" in label and bool(_SUMMARY.fullmatch(label))


def is_idxstats(n_values: int, labels: list[str]) -> bool:
    """samtools gives each sequence's length, mapped reads and unmapped reads, and ends with "*" for no sequence."""
    return n_values == 3 and labels[-1:] == ["*"]


def find_tool(header: list[str], labels: list[str], path: Path, request: Request) -> Tool | None:
    keys = [column_key(name) for name in header[:20]]
    for key, what in _NOT_COUNTS.items():
        if key in keys:
            raise InputError(f"{path.name} holds {what}. Topic models need a table of raw counts at one rank.")
    if keys[0] == "status" and labels[0] == "Assigned":
        raise InputError(f"{path.name} is featureCounts' summary, not its counts. Leave out the .summary files.")
    for name, (counts, sign) in _ONE_SAMPLE.items():
        if counts in keys and sign in keys:
            others = [at for at, key in enumerate(keys) if not key.startswith(("taxonomy", "length", "geneid"))]
            return Tool(name, {keys.index(counts): ""}, others, estimated=name != "Bracken")
    if keys[1:6] == ["chr", "start", "end", "strand", "length"]:
        return Tool("featureCounts", {})
    numbers = {at: name.removesuffix("_num") for at, name in enumerate(header) if name.endswith("_num")}
    if numbers and all(f"{name}_frac" in header for name in numbers.values()):
        return Tool("Bracken", numbers)
    if "N_unmapped" in labels[:4] and (_STRANDS[0] in header or header[1:] == [""] * 3):
        first = header.index(_STRANDS[0]) if _STRANDS[0] in header else 1
        at = first + _STRANDS.index(request.choose(_STRANDS, _STRANDS[0], "strand", path))
        return Tool(STAR, {at: ""}, list(range(first, len(header))))
    if is_idxstats(len(header) - 1, labels) and not any(header[1:]):
        return Tool("samtools idxstats", {2: ""}, [1, 3])
    if any(map(is_summary, labels[-6:] + labels[:6])):
        return Tool(HTSEQ, {})
    return None


def as_mothur_shared(sheet: Sheet) -> Sheet | None:
    """A .shared file, without the row names that R or pandas put in front on saving it again. None for any other."""
    for start in 0, 1:
        keys = [column_key(name) for name in sheet.header[start : start + 3]]
        if keys[:2] == ["label", "group"] and "".join(keys[2:]).startswith("num"):
            rows = ((line, cells[start:]) for line, cells in sheet.rows)
            return replace(sheet, header=sheet.header[start:], rows=rows, corner_added=False, text=None)
    return None


def one_mothur_label(sheet: Sheet, path: Path, request: Request) -> Sheet:
    """A .shared file stacks a table for each distance cutoff. Give the chosen one as a plain table."""

    def rows() -> Iterator[Row]:
        header = sheet.header
        labels: dict[str, None] = {}
        for line, cells in sheet.rows:
            if cells[0] == sheet.header[0]:
                header = cells
                continue
            if len(cells) < 3 or len(cells) < 3 + int(cells[2]):
                raise InputError(f"{path.name}, line {line}: there are fewer counts than numOtus. Is the file whole?")
            if cells[0] not in labels:
                labels[cells[0]] = None
                if cells[0] == request.layer or (request.layer is None and len(labels) == 1):
                    yield line - 1, ["sample", *header[3 : 3 + int(cells[2])]]
            if cells[0] == (next(iter(labels)) if request.layer is None else request.layer):
                yield line, [cells[1], *cells[3:]]
        if not labels:
            raise InputError(f"{path.name} has a header but no rows. Export it again.")
        request.choose(labels, next(iter(labels)), "mothur label", path)

    chosen = rows()
    return replace(sheet, header=next(chosen)[1], rows=chosen)
