"""Split a lineage such as ``k__Bacteria; p__Firmicutes`` into ranks, naming only the ranks that are certain."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

RANKS = (
    *("Domain", "Kingdom", "Supergroup", "Phylum", "Division", "Subdivision"),
    *("Class", "Order", "Family", "Genus", "Species", "Strain"),
)
USUAL_RANKS = ("Domain", "Phylum", "Class", "Order", "Family", "Genus", "Species", "Strain")
UNRANKED = "Unranked"  # followed by its position in the lineage

_NCBI_RANKS = ("Domain", "Kingdom", *USUAL_RANKS[1:])
_PR2_4_RANKS = ("Kingdom", "Supergroup", "Division", *USUAL_RANKS[2:7])
_PR2_5_RANKS = ("Domain", "Supergroup", "Division", "Subdivision", *USUAL_RANKS[2:7])
_NCBI_KINGDOM = re.compile(r".*(?:_none|ati|virae)|Fungi|Metazoa|Viridiplantae")
_ONLY_IN_PR2_5 = {"TSAR", "Obazoa", "Cryptista", "Haptista", "CRuMs", "Provora"}
_PR2_SUPERGROUPS = {"Alveolata", "Amoebozoa", "Archaeplastida", "Excavata", "Hacrobia", "Opisthokonta", "Rhizaria"}
_PR2_SUPERGROUPS |= {"Apusozoa", "Stramenopiles"}

_BY_PREFIX = dict(zip("dpcofgst", USUAL_RANKS, strict=True)) | {"sk": "Domain", "k": "Kingdom"}
_NEXT = dict(pairwise(USUAL_RANKS)) | {"Kingdom": "Phylum"}
_PREFIX = re.compile(r"^(?:([a-z]|sk|sh|D_\d+)__|([dkpcofgs]):)")
_DECORATION = re.compile(r"\(\d+(?:\.\d+)?\)$|\"")  # mothur's bootstrap values and quotes


def split_lineages(texts: pd.Series) -> pd.DataFrame:
    """One column for each rank, by prefix (``g__``) where there is one and else by position."""
    codes, distinct = pd.factorize(texts.astype(object))
    lineages = [_parts(str(text)) for text in distinct]
    # One database may list bacteria in seven ranks and eukaryotes in fifteen, so each domain is judged on its own.
    by_domain = defaultdict(list)
    for parts in lineages:
        by_domain[bare(parts[0])].append([bare(part) for part in parts])
    ranks = {domain: ranks_by_position(names) for domain, names in by_domain.items()}
    table = pd.DataFrame([_ranked(parts, ranks[bare(parts[0])]) for parts in lineages], dtype=object)
    top = table.reindex(columns=["Domain", "Kingdom"]).astype(object)
    if "Domain" in table and "Supergroup" not in table and not top.notna().all(axis=1).any():
        # A lone top rank is the kingdom, as phyloseq and DADA2 call it.
        table["Kingdom"] = table.pop("Domain").where(top["Kingdom"].isna(), top["Kingdom"])
    return table[sorted(table.columns, key=rank_order)].reindex(codes).set_axis(texts.index)


def ranks_by_position(lineages: Sequence[Sequence[str]]) -> list[str]:
    """The rank at each position of lineages that have no prefixes."""
    depth = max(len(names) for names in lineages)
    seconds = [names[1] for names in lineages if len(names) > 1 and names[1]]
    families = {at for names in lineages for at, name in enumerate(names) if name.endswith("aceae")}
    ranks: Sequence[str] = ["Domain", *(f"{UNRANKED}{at}" for at in range(2, depth + 1))]
    if depth <= 9 and not _ONLY_IN_PR2_5.isdisjoint(seconds):
        ranks = _PR2_5_RANKS
    elif depth in (8, 9) and _PR2_SUPERGROUPS.issuperset(seconds) and seconds:
        ranks = _PR2_4_RANKS if depth == 8 else _PR2_5_RANKS
    elif depth <= 8 and (families == {5} or 2 * sum(map(bool, map(_NCBI_KINGDOM.fullmatch, seconds))) > len(seconds)):
        ranks = USUAL_RANKS if families == {4} else _NCBI_RANKS
    elif depth <= 7 or (depth == 8 and families == {4}):
        ranks = USUAL_RANKS
    return list(ranks[:depth])


def rank_order(rank: str) -> tuple[int, int]:
    """Sorts ranks from the highest down. Levels without a rank lie below the kingdom."""
    if rank.startswith(UNRANKED):
        return RANKS.index("Kingdom"), int(rank.removeprefix(UNRANKED))
    return RANKS.index(rank), 0


def prefixed_rank(taxon: str) -> str | None:
    found = _PREFIX.match(taxon.strip())
    return _BY_PREFIX.get(found[1] or found[2]) if found else None


def bare(taxon: str) -> str:
    """A taxon's name without its prefix, quotes or bootstrap value."""
    return _DECORATION.sub("", _PREFIX.sub("", taxon.strip())).strip("_ ")


def _parts(lineage: str) -> list[str]:
    parts = re.split(r"[;|]|,\s*(?=[a-z](?:__|:))", lineage)
    while len(parts) > 1 and re.sub(r"[\W_]", "", parts[0].lower()) in ("root", "rroot", "cellularorganisms"):
        parts = parts[1:]
    # UNITE's species hypothesis (sh__) is an accession, and no taxon.
    while len(parts) > 1 and (not bare(parts[-1]) or parts[-1].strip().startswith("sh__")):
        parts.pop()
    return parts


def _ranked(parts: list[str], by_position: list[str]) -> dict[str, str]:
    prefixed, ranks = [prefixed_rank(part) for part in parts], by_position[: len(parts)]
    genus, species = (bare(part) for part in ["", *parts][-2:])
    if any(prefixed):
        for at, rank in enumerate(prefixed):
            ranks[at] = rank or (_NEXT.get(ranks[at - 1], "") if at else "Domain")
    elif ranks[-1].startswith(UNRANKED) and re.match(f"{re.escape(genus)}[ _][a-z]", species):
        ranks[-2:] = "Genus", "Species"  # a binomial shows both
    return {rank: bare(part) for rank, part in zip(ranks, parts, strict=True) if rank and bare(part)}
