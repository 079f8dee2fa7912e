"""Names for features: gene symbols, taxonomic ranks and short display labels."""

import re

import pandas as pd

from .._errors import InputError, examples

RANKS = ("Kingdom", "Phylum", "Class", "Order", "Family", "Genus", "Species", "Strain")
LINEAGE_COLUMNS = ("taxonomy", "taxon", "lineage", "consensuslineage", "classification", "cladename")
SYMBOL_COLUMNS = (
    *("symbol", "symbols", "genesymbol", "genesymbols", "hgncsymbol", "mgisymbol"),
    *("genename", "genenames", "externalgenename", "geneshortname", "featurename"),
)
LONGEST_LABEL = 48

_LEVELS = {rank.lower(): level for level, rank in enumerate(RANKS)} | {"domain": 0, "superkingdom": 0}
_LETTERS = {letter: level for level, letter in enumerate("kpcofgst")} | {"d": 0}
_PUNCTUATION = re.compile(r"[\W_]")
_NUMBERED = re.compile(r"(?:rank|taxon|taxonomy|ta|level)(\d+)")
_PREFIX = re.compile(r"^(?:([a-z]|sk|D_\d+)__|([dkpcofgs]):)")
_DECORATION = re.compile(r"\(\d+(?:\.\d+)?\)$|\"")  # mothur's bootstrap values and quotes
_UNKNOWN = re.compile(
    r"^(?:_*|na|nan|none|null|<na>|other|root|spp?\.?|incertae[ _]sedis|ambiguous[ _]taxa|un_[a-z]_.*)$"
    r"|unclassified|uncultured|unidentified|unassigned|unknown|metagenome",
    re.IGNORECASE,
)


def column_key(name: object) -> str:
    """A column's name without case, spaces or punctuation, for matching it to a known name."""
    lower = str(name).lower()
    return lower if lower.isalnum() else _PUNCTUATION.sub("", lower)


def symbols(features: pd.DataFrame) -> pd.Series:
    """Each feature's gene symbol, or its ID where it has none."""
    given = _given_symbols(features)
    return given.where(given.notna(), _ids(features)).rename("symbol")


def rank_columns(features: pd.DataFrame) -> list[str]:
    """The columns that hold one taxonomic rank each, from the highest rank down."""
    return list(_levels(features))


def feature_labels(features: pd.DataFrame) -> pd.Series:
    """A short label for each feature: its gene symbol, else its lowest known taxon, else its ID. Labels may repeat."""
    labels = _given_symbols(features)
    taxa = _taxa(_with_ranks(features))
    for level in reversed(taxa):
        labels = labels.where(labels.notna(), taxa[level])
    labels = labels.where(labels.notna(), _ids(features))
    return labels.map(_shorten).rename("label")


def taxon_at(features: pd.DataFrame, rank: str) -> pd.Series:
    """Each feature's taxon at a rank or in a column. An unknown one reads like "unclassified Lachnospiraceae"."""
    features = _with_ranks(features)
    levels, taxa = _levels(features), _taxa(features)
    wanted = ({**_LEVELS, **{column_key(name): level for name, level in levels.items()}}).get(column_key(rank))
    if wanted is None or wanted not in taxa:
        raise InputError(
            f"The features have no taxonomic rank {rank!r}. Ranks found: {examples(levels, 20)}. "
            "Name one of these, or read the counts with taxonomy= (--taxonomy)."
        )
    names = taxa[wanted]
    for level in reversed([level for level in taxa if level < wanted]):
        names = names.where(names.notna(), taxa[level].map("unclassified {}".format, na_action="ignore"))
    return names.where(names.notna(), "unclassified").rename(rank)


def taxon_names(features: pd.DataFrame) -> list[pd.Series]:
    """Each feature's name at every rank, without prefixes, and missing where it is unknown."""
    return list(_taxa(_with_ranks(features)).values())


def lineages(features: pd.DataFrame) -> pd.Series | None:
    """The column, or else the IDs, that holds whole lineages such as ``k__Bacteria; p__Firmicutes``."""
    for name in features.columns:
        if column_key(name) in LINEAGE_COLUMNS:
            return features[name]
    some = features.index[:200]
    return _ids(features) if 2 * sum(is_lineage(str(label)) for label in some) > len(some) else None


def is_lineage(label: str) -> bool:
    return bool(re.match(r"(?:[dk]|sk|D_0)__|(?:Bacteria|Archaea|Eukaryota|Fungi|Viruses|Unassigned)\b.*[;|]", label))


def split_lineages(texts: pd.Series) -> pd.DataFrame:
    """One column for each rank, by prefix (``g__``) where there is one and else by position."""
    codes, distinct = pd.factorize(texts.astype(object))
    table = pd.DataFrame([_split(str(text)) for text in distinct], dtype=object)
    table = table[sorted(table.columns)].reindex(codes).set_axis(texts.index)
    return table.rename(columns=lambda level: RANKS[level] if level < len(RANKS) else f"Rank{level + 1}")


def _split(lineage: str) -> dict[int, str]:
    parts = re.split(r"[;|]|,\s*(?=[a-z](?:__|:))", lineage)
    if column_key(parts[0]) in ("root", "rroot", "cellularorganisms"):
        parts = parts[1:]
    taxa, level = {}, -1
    for part in parts:
        level = _LETTERS.get(_prefix(part), level + 1)
        if name := _bare(part):
            taxa[level] = name
    return taxa


def _prefix(taxon: str) -> str:
    found = _PREFIX.match(taxon.strip())
    return (found[1] or found[2]) if found else ""


def _bare(taxon: str) -> str:
    return _DECORATION.sub("", _PREFIX.sub("", taxon.strip())).strip("_ ")


def _with_ranks(features: pd.DataFrame) -> pd.DataFrame:
    texts = None if _levels(features) else lineages(features)
    return features if texts is None else split_lineages(texts)


def _levels(features: pd.DataFrame) -> dict[str, int]:
    levels = {}
    for name in features.columns:
        key = column_key(name)
        if pd.api.types.is_numeric_dtype(features[name]):
            continue
        if key in _LEVELS:
            levels[name] = _LEVELS[key]
        elif numbered := _NUMBERED.fullmatch(key):
            prefixes = [_prefix(str(taxon)) for taxon in features[name].dropna()[:1]]
            first = int(any(_NUMBERED.fullmatch(key := column_key(c)) and key[-1] == "0" for c in features.columns))
            levels[name] = _LETTERS.get("".join(prefixes), int(numbered[1]) - 1 + first)
    if set(map(column_key, levels)) <= {"class", "order", "family", "domain", "strain"} and len(levels) < 2:
        return {}  # alone, these words more often describe genes
    return dict(sorted(levels.items(), key=lambda item: item[1]))


def _taxa(features: pd.DataFrame) -> dict[int, pd.Series]:
    """The known names at each level, with species as binomials."""
    taxa = {}
    for column, level in _levels(features).items():
        given = features[column].astype(object)
        names = {taxon: _bare(str(taxon)) for taxon in given.dropna().unique()}
        taxa[level] = given.map({taxon: name for taxon, name in names.items() if not _UNKNOWN.search(name)}).astype(
            object
        )
    genus, species = RANKS.index("Genus"), RANKS.index("Species")
    if genus in taxa and species in taxa:
        binomials = list(map(_binomial, taxa[genus].tolist(), taxa[species].tolist()))
        taxa[species] = pd.Series(binomials, index=features.index, dtype=object)
    return taxa


def _binomial(genus: object, species: object) -> object:
    if not isinstance(species, str):
        return species
    if species[0].islower():
        return f"{genus} {species}" if isinstance(genus, str) else None
    return species.replace("_", " ")


def _ids(features: pd.DataFrame) -> pd.Series:
    return pd.Series(features.index.map(str), index=features.index, dtype=object)


def _given_symbols(features: pd.DataFrame) -> pd.Series:
    columns = {column_key(name): name for name in features.columns}
    for key in SYMBOL_COLUMNS:
        if key in columns:
            given = features[columns[key]].astype(object).map(str, na_action="ignore").astype(object)
            return given.where(given != "")
    return pd.Series(None, index=features.index, dtype=object)


def _shorten(label: str) -> str:
    if len(label) > 24 and re.fullmatch("[ACGTUN]+", label, re.IGNORECASE):
        return f"{label[:10]}…{label[-10:]}"
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
