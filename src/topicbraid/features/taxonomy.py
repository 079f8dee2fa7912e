"""Each feature's taxon at each rank, from columns of ranks or from whole lineages."""

import re
from collections.abc import Sequence

import pandas as pd

from .._errors import InputError, examples
from ..labels import column_key
from .lineages import RANKS, UNRANKED, USUAL_RANKS, bare, prefixed_rank, rank_order, ranks_by_position, split_lineages

LINEAGE_COLUMNS = ("taxonomy", "taxon", "tax", "lineage", "consensuslineage", "classification", "cladename")

_BY_NAME = {rank.lower(): rank for rank in RANKS} | {"superkingdom": "Domain"}
_NUMBERED = re.compile(r"(?:rank|taxon|taxonomy|ta|level)(\d+)")
# Placeholders: SILVA's and RDP's words, UNITE's "Fungi_gen_Incertae_sedis" and "Fungi_sp", PR2's "Dinophyceae_XX".
_UNKNOWN = re.compile(
    r"^(?:_*|na|nan|none|null|<na>|other|root|ambiguous[ _]taxa|un_[a-z]_.*)$|(?:^|[ _])spp?\.?$|(?-i:_X+$|_none$)"
    r"|unclassified|uncultured|unidentified|unassigned|unknown|metagenome|incertae[ _]sedis",
    re.IGNORECASE,
)


def rank_columns(features: pd.DataFrame) -> list[str]:
    """The columns that hold one taxonomic rank each, from the highest rank down."""
    return list(_ranks(features))


def taxon_at(features: pd.DataFrame, rank: str) -> pd.Series:
    """Each feature's taxon at a rank or in a column. An unknown one reads like "unclassified Lachnospiraceae"."""
    *higher, names = taxa_down_to(features, rank).values()
    for above in reversed(higher):
        names = names.where(names.notna(), above.map("unclassified {}".format, na_action="ignore"))
    return names.where(names.notna(), "unclassified").rename(rank)


def taxa_down_to(features: pd.DataFrame, rank: str) -> dict[str, pd.Series]:
    """`known_taxa`, from the highest rank down to the one named, or to that of the column named."""
    features = _with_ranks(features)
    ranks, taxa = _ranks(features), known_taxa(features)
    by_name = _BY_NAME | {column_key(column): own for column, own in ranks.items()}
    wanted = by_name.get(column_key(rank))
    if wanted in ("Domain", "Kingdom") and wanted not in taxa:
        wanted = "Domain" if wanted == "Kingdom" else "Kingdom"
    if wanted not in taxa:
        raise InputError(
            f"The features have no taxonomic rank {rank!r}. Ranks found: {examples(ranks, 20)}. "
            "Name one of these, or read the counts with taxonomy= (--taxonomy)."
        )
    return {own: names for own, names in taxa.items() if rank_order(own) <= rank_order(wanted)}


def known_taxa(features: pd.DataFrame) -> dict[str, pd.Series]:
    """Each feature's name at each rank, from the highest down: missing where unknown, and a species as a binomial."""
    features, taxa = _with_ranks(features), {}
    for column, rank in _ranks(features).items():
        given = features[column].astype(object)
        names = {taxon: bare(str(taxon)) for taxon in given.dropna().unique()}
        known = {taxon: name for taxon, name in names.items() if not _UNKNOWN.search(name)}
        taxa[rank] = given.map(known).astype(object)
    if "Genus" in taxa and "Species" in taxa:
        binomials = list(map(_binomial, taxa["Genus"].tolist(), taxa["Species"].tolist()))
        taxa["Species"] = pd.Series(binomials, index=features.index, dtype=object)
    return taxa


def taxon_names(features: pd.DataFrame) -> list[pd.Series]:
    """`known_taxa`, and names for the features with none: "Unassigned", and the taxonomy's own word for that."""
    features = _with_ranks(features)
    if not (taxa := list(known_taxa(features).values())):
        return []
    unassigned = pd.concat(taxa, axis=1).isna().all(axis=1)
    words = features[rank_columns(features)[0]].astype(object).map(lambda taxon: bare(str(taxon)), na_action="ignore")
    return [*taxa, words.where(unassigned), unassigned.map({True: "Unassigned"})]


def lineages(features: pd.DataFrame) -> pd.Series | None:
    """The column, or else the IDs, that holds whole lineages such as ``k__Bacteria; p__Firmicutes``."""
    for name in features.columns:
        if column_key(name) in LINEAGE_COLUMNS:
            return features[name]
    some = features.index[:200]
    return feature_ids(features) if 2 * sum(is_lineage(str(label)) for label in some) > len(some) else None


def is_lineage(label: str) -> bool:
    return bool(re.match(r"(?:[dk]|sk|D_0)__|(?:Bacteria|Archaea|Eukaryota|Fungi|Viruses|Unassigned)\b.*[;|]", label))


def _with_ranks(features: pd.DataFrame) -> pd.DataFrame:
    texts = None if _ranks(features) else lineages(features)
    return features if texts is None else split_lineages(texts)


def _ranks(features: pd.DataFrame) -> dict[str, str]:
    """The rank that each column holds, from the highest down."""
    ranks, numbered = {}, {}
    for name, values in features.items():
        key = column_key(name)
        if pd.api.types.is_numeric_dtype(values):
            continue
        if rank := _BY_NAME.get(key.removeprefix("tax")):  # DADA2 writes tax.Genus
            ranks[name] = rank
        elif re.fullmatch(rf"{UNRANKED}\d+", str(name)):
            ranks[name] = name
        elif found := _NUMBERED.fullmatch(key):
            numbered[int(found[1]) - 1] = name
    numbered = {at - min(0, *numbered): name for at, name in sorted(numbered.items())}
    by_position: Sequence[str] = USUAL_RANKS
    if max(numbered, default=0) >= 7:
        table = features[list(numbered.values())].drop_duplicates().astype(object).fillna("")
        rows = [[""] * min(numbered) + [bare(str(taxon)) for taxon in row] for row in table.to_numpy()]
        by_position = ranks_by_position(rows)
    for at, name in numbered.items():
        prefixed = prefixed_rank("".join(map(str, features[name].dropna()[:1])))
        ranks[name] = prefixed or (by_position[at] if at < len(by_position) else f"{UNRANKED}{at + 1}")
    if len(ranks) == 1 and not {"Phylum", "Kingdom", "Genus", "Species"} & set(ranks.values()) and not numbered:
        return {}  # alone, words such as class and family more often describe genes
    return dict(sorted(ranks.items(), key=lambda item: rank_order(item[1])))


def _binomial(genus: object, species: object) -> object:
    if not isinstance(species, str):
        return species
    if species[0].islower():
        return f"{genus} {species}" if isinstance(genus, str) else None
    return species.replace("_", " ")


def feature_ids(features: pd.DataFrame) -> pd.Series:
    return pd.Series(features.index.map(str), index=features.index, dtype=object)
