"""What the headings and labels of a table are known to mean. Names are matched as `column_key` spells them."""

import re
from collections.abc import Sequence

from ..features.taxonomy import is_lineage
from ..labels import column_key

_SAMPLE_ID = re.compile(
    r"x?(?:sample|cell|specimen|library|run|spot|document|doc)(?:s|id|ids|name|names|barcode|accession|index)?|barcodes?"
)
_FEATURE_ID = re.compile(
    r"x?(?:gene|feature|z?otu|asv|esv|transcript|target|peak|word|term|ensembl|ensemblgene|entrez|entrezgene)"
    r"(?:s|id|ids|name|names|symbol|symbols)?|symbol|tx|taxon|taxa|taxonomy|lineage|species|genus|cladename"
    r"|(?:representative)?sequence"
)
_ANY_ID = re.compile(r"id|ids|index|names?|rownames?|unnamed0")
_ROW_NUMBERS = re.compile(r"|x1?|unnamed0\d?|index|level0|no")
_ROW_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")

_SEQUENCE = re.compile(r"[ACGTUN]{30,}", re.IGNORECASE)
TAXON_PREFIX = "(?:z?otu|asv|esv|denovo)"
_TAXON_ID = re.compile(TAXON_PREFIX + r"[ _.-]?\d+|[0-9a-f]{32}", re.IGNORECASE)
_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6,}|FBgn\d{7}|WBGene\d{8}|AT[1-5CM]G\d{5}")
_SAMPLE = re.compile(r"(?:s|sample|[SED]R[RSX]|GSM|SAM[NED][AG]?)[ _.-]?\d+", re.IGNORECASE)
_REPLICATE = re.compile(r".+[ _.](?:r|rep)?\d+|barcode\d+|.+\.bam", re.IGNORECASE)
_BARCODE = re.compile(r"(?:.*[_:.#-])?[ACGT]{12,18}(?:x|[_:.#-].*)?")
_REMAINDER = re.compile(r"others?|un(?:assigned|classified|known|mapped).*|remainder", re.IGNORECASE)
HTSEQ = "htseq-count"
_SUMMARY = re.compile(
    r"(?:X?__)?(?:no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous.*"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)


def names_samples(name: str) -> bool:
    return bool(_SAMPLE_ID.fullmatch(column_key(name)))


def names_features(name: str) -> bool:
    return bool(_FEATURE_ID.fullmatch(column_key(name)))


def names_ids(name: str) -> bool:
    """Whether this is a usual heading for a column of labels."""
    return names_samples(name) or names_features(name) or bool(_ANY_ID.fullmatch(column_key(name)))


def without_numbering(label: str) -> str:
    """What the labels of a numbered series share."""
    return re.sub(r"\d+", "0", label)


def is_summary(label: str) -> bool:
    """Whether this is one of htseq-count's or STAR's tallies of reads that went to no gene."""
    return bool(_SUMMARY.fullmatch(label))


def is_remainder(label: str) -> bool:
    """Whether this is a usual name for the reads that have no taxon of their own."""
    return bool(_REMAINDER.fullmatch(label))


def is_feature_id(label: str) -> bool:
    """Whether this is unmistakably a sequence, a lineage, or the ID of a taxon or gene."""
    return bool(_SEQUENCE.fullmatch(label) or _TAXON_ID.fullmatch(label) or _GENE_ID.match(label)) or is_lineage(label)


def is_sample_id(label: str) -> bool:
    return bool(_SAMPLE.fullmatch(label) or _BARCODE.fullmatch(label) or _REPLICATE.fullmatch(label))


def are_features(labels: Sequence[str]) -> bool:
    return _most(list(map(is_feature_id, _some(labels))))


def are_barcodes(labels: Sequence[str]) -> bool:
    return _most([bool(_BARCODE.fullmatch(label)) for label in _some(labels)])


def seem_samples(labels: Sequence[str]) -> bool:
    return _most([bool(_SAMPLE.fullmatch(label)) for label in _some(labels)])


def names_row_numbers(name: str) -> bool:
    return bool(_ROW_NUMBERS.fullmatch(column_key(name))) or name.startswith("...")  # readr's name for a blank


def is_row_counter(heading: str, cells: list[str]) -> bool:
    """What pandas and R write in front of a table with labels in a column: rising if filtered, and small if sorted."""
    if not names_row_numbers(heading) or not all(map(_ROW_NUMBER.fullmatch, cells)):
        return False
    numbers = list(map(int, cells))
    return numbers == sorted(numbers) or max(numbers) <= len(numbers)


def _some(labels: Sequence[str]) -> Sequence[str]:
    return labels[:: max(1, len(labels) // 200)]


def _most(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
