"""The options that commands share. Each docstring is the text of ``--help``."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from .._errors import InputError
from ..fitting.fit_options import FitOptions
from ..limits import MAX_K

READING, FILTERING, DESIGN, FITTING, ALIGNING, DIAGNOSING, WRITING, MESSAGES = map(
    Group.create_ordered,
    ["Reading", "Filtering", "Study design", "Fitting", "Alignment", "Diagnostics", "Output", "Messages"],
)


def parse_ks(text: str) -> list[int]:
    """Numbers and ranges, such as ``1-10``, ``2,4,8`` or ``2-6,10-30:5``."""
    ks: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*(?:-|–|\.\.)\s*", "-", text).strip(" ,;")):
        if not (match := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", part)):
            raise InputError(f"-k: cannot read {part!r}. Give a number, a range or a list: 5, 1-10, 2,4,8 or 10-50:5.")
        low, high = int(match[1]), int(match[2] or match[1])
        if not 1 <= low <= high <= MAX_K:
            raise InputError(f"-k: {part} is out of range. K runs upwards, from 1 to the limit of {MAX_K}, as in 1-10.")
        ks += range(low, high + 1, int(match[3] or 1))
    return ks


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    metadata
        A table with a row for each sample.
    taxonomy
        A table with a row for each feature.
    layer
        Which of a file's matrices holds the counts: a layer, a sheet, a genome.
    samples_in
        Which way round a plain table is, where its labels do not show it.
    estimated
        Admit fractional values, such as ambient-corrected counts.
    backed
        Leave the counts of an h5ad file or Zarr store on disk. By default, large ones are.
    annotations
        A row or column of numbers in the count table that is not counts. Repeatable. --all-counts says there is none.
    categorical
        A metadata column whose values are levels, though they look like numbers. Repeatable.
    numeric
        A metadata column whose values are quantities, however few they are. Repeatable.
    """

    metadata: Path | None = None
    taxonomy: Path | None = None
    layer: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    estimated: bool = False
    backed: Annotated[bool | None, Parameter(negative="--in-memory")] = None
    annotations: Annotated[list[str] | None, Parameter(name="--annotation", negative="--all-counts")] = None
    categorical: list[str] | None = None
    numeric: list[str] | None = None


@Parameter(name="*", group=FILTERING)
@dataclass(frozen=True, kw_only=True)
class Filtering:
    """
    Parameters
    ----------
    min_depth
        Keep samples with at least this total count.
    min_samples
        Keep features with counts in at least this many samples.
    most_variable
        Keep this many features, the most variable.
    drop_features
        Drop a feature by ID or symbol, a taxon such as Chloroplast, or a pattern such as 'Blank-*'. Repeatable.
    keep_features
        Keep only the features named in this way. Repeatable.
    drop_list
        Drop the features that a file lists. Repeatable.
    keep_list
        Keep only the features that a file lists. Repeatable.
    rank
        Sum features to a taxonomic rank, such as Genus.
    drop_sets
        Drop mitochondrial, ribosomal, haemoglobin or stress genes. Repeatable.
    where
        Keep samples that meet a condition: site=gut,skin or 'site!=blank' or 'day>=3'. Repeatable.
    """

    min_depth: float | None = None
    min_samples: int | None = None
    most_variable: int | None = None
    drop_features: Annotated[list[str] | None, Parameter(name="--drop-feature")] = None
    keep_features: Annotated[list[str] | None, Parameter(name="--keep-feature")] = None
    drop_list: list[Path] | None = None
    keep_list: list[Path] | None = None
    rank: str | None = None
    drop_sets: Annotated[list[str] | None, Parameter(name="--drop-set")] = None
    where: list[str] | None = None

    def keywords(self) -> dict[str, Any]:
        """For `filter_counts`, which takes names and list files together."""
        options = dict(vars(self))
        for action in "drop", "keep":
            named = [*(options[f"{action}_features"] or []), *(options.pop(f"{action}_list") or [])]
            options[f"{action}_features"] = named or None
        return options


@Parameter(name="*", group=DESIGN)
@dataclass(frozen=True, kw_only=True)
class Design:
    """
    Parameters
    ----------
    subject
        The metadata column that says who was sampled, where that was done repeatedly.
    time
        The column that says when.
    groups
        A column to compare topics between. Repeatable.
    batch
        A column of batches that may dominate a topic. Repeatable.
    adjust
        A column to allow for in comparisons. Repeatable.
    independent
        Declare the samples independent: comparisons get p-values, and no column is taken for the subject.
    within
        A column of strata, such as cell types. The groups are also compared inside each.
    reference
        The level that a group's others are compared with: diagnosis=HC. Repeatable.
    """

    subject: str | None = None
    time: str | None = None
    groups: Annotated[list[str] | None, Parameter(name="--group")] = None
    batch: list[str] | None = None
    adjust: list[str] | None = None
    independent: bool = False
    within: str | None = None
    reference: list[str] | None = None

    def keywords(self) -> dict[str, Any]:
        if bad := [text for text in self.reference or [] if "=" not in text]:
            raise InputError(f"--reference {bad[0]}: name the group and its level, as in --reference diagnosis=HC.")
        pairs = (text.partition("=") for text in self.reference or [])
        return vars(self) | {"reference": {column.strip(): level.strip() for column, _, level in pairs}}


@Parameter(name="*", group=FITTING)
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """
    Parameters
    ----------
    choose_k
        Suggest a K from the topics that come back in halves of the samples.
    rng
        Seeds every random step.
    restarts
        Starts for each K.
    replicates
        Independent ensembles to fit, to tell a drop in coherence from one run's luck.
    alpha
        The pseudo-count on memberships. By default 0.1, or learnt where samples are very shallow.
    eta
        The pseudo-count on topics. By default 0.1, or learnt where counts are few.
    max_passes
        The cap on a fit's passes over the counts.
    depth_cap
        No sample weighs more in the topics than one with this many counts. With none, every count weighs alike.
    balance
        Keep a few abundant features, such as ribosomal genes, from deciding the topics. For cells.
    correct
        A metadata column of batches to correct for. Repeatable: their combinations are the batches.
    threads
        By default, every core.
    """

    choose_k: Annotated[bool, Parameter(negative="--no-choose-k")] = True
    rng: Annotated[int, Parameter(name=["--seed", "--rng"])] = FitOptions.rng
    restarts: int = FitOptions.restarts
    replicates: int = 1
    alpha: float | None = None
    eta: float | None = None
    max_passes: int = FitOptions.max_passes
    depth_cap: str = str(FitOptions.depth_cap)
    balance: bool = FitOptions.balance
    correct: list[str] | None = None
    threads: int | None = None

    def keywords(self) -> dict[str, Any]:
        try:
            cap = None if self.depth_cap.lower() == "none" else float(self.depth_cap)
        except ValueError:
            raise InputError(f"--depth-cap takes a number, such as 10000, or none, not {self.depth_cap!r}.") from None
        return vars(self) | {"depth_cap": int(cap) if cap and cap.is_integer() else cap}


@Parameter(name="*", group=ALIGNING)
@dataclass(frozen=True, kw_only=True)
class Aligning:
    """
    Parameters
    ----------
    method
        The alignment to show. product links topics by their samples, transport by their features.
    reg
        The entropic regularisation of transport. 0 gives the exact plan.
    """

    method: Literal["product", "transport"] = "product"
    reg: float = 0.0


@Parameter(name="*", group=DIAGNOSING)
@dataclass(frozen=True, kw_only=True)
class Diagnosing:
    """
    Parameters
    ----------
    k
        The K that gets predictive checks and intervals. By default, the suggested K.
    threshold
        The membership above which a sample counts towards a topic's prevalence.
    gene_sets
        A GMT file of sets to test for enrichment. Repeatable.
    technical_sets
        A GMT file of further sets that flag a topic as technical. Repeatable.
    ambient
        An ambient profile: a table of two columns, feature and count.
    profiles
        Topics or profiles to match each topic with: another run's folder, or a table such as cell types by genes.
    """

    k: Annotated[int | None, Parameter(name="--examine")] = None
    threshold: float = 0.1
    gene_sets: list[Path] | None = None
    technical_sets: list[Path] | None = None
    ambient: Path | None = None
    profiles: Path | None = None


@Parameter(name="*", group=WRITING)
@dataclass(frozen=True, kw_only=True)
class Writing:
    """
    Parameters
    ----------
    names
        A table of two columns: topic IDs, such as k5_t1, and your names for them.
    overwrite
        Replace different results, and files in the way that topicbraid did not write.
    """

    names: Path | None = None
    overwrite: bool = False


@Parameter(name="*", group=MESSAGES)
@dataclass(frozen=True, kw_only=True)
class Messages:
    """
    Parameters
    ----------
    quiet
        Print only warnings and errors.
    verbose
        Also print how long each stage takes.
    """

    quiet: Annotated[bool, Parameter(alias="-q")] = False
    verbose: Annotated[bool, Parameter(alias="-v")] = False
