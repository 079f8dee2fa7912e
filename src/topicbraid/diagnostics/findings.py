"""What most needs the user's attention, from the flags, the checks and the samples: a sentence each, ranked."""

from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..model import TopicModel
from .flags import Flag, percent
from .predictive_check import RATIO_HIGH

MOST_LEADING = 5
SHARP_FALL = 4  # in the leftover pattern, from one K to the next
BATCH_PATTERN = 0.5  # of the leftover pattern's variance
SHALLOWER_BATCH = 0.5  # of the deepest batch's mean depth
SLIGHT = 0.001  # the importance of a misfit that all real counts have. A set's misfit below it is not reported
INDIRECT = 0.1  # scales the importance of a fault that the topics themselves do not show

BALANCE = "Try --balance, which keeps a few abundant features from deciding the topics"
ADVICE = {
    "ribosomal": "Try --drop-set ribosomal, unless the ribosomal content is of interest",
    "background": "Read it as what the samples share, and look for their differences in the other topics",
    "mitochondrial": "It may mark damaged cells: filter those out, or try --drop-set mitochondrial",
    "haemoglobin": "It may mark red cells or their ambient RNA: filter those out, or try --drop-set haemoglobin",
    "stress": "Dissociation induces these genes: unless stress is what you study, try --drop-set stress",
    "ambient": "Remove the ambient counts before fitting, or read this topic as contamination",
    "depth": "Check whether the shallowest samples are damaged or contaminated, and whether it stays without them",
    "one subject": "Do not generalise from it, and see whether it stays without that subject",
    "few samples": "Look at the few samples that hold that feature, and see whether the topic stays without them",
    "no mass": "Use a smaller K",
}
OTHER_ADVICE = "Look at the samples that hold it, and see whether it stays without the features concerned"


class Finding(NamedTuple):
    kind: str
    finding: str
    advice: str
    importance: float  # roughly the fraction of the data that it concerns
    topics: str = ""


def findings(model: TopicModel, flags: Sequence[Flag], tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Rank what the model's flags and the run's ``checks``, ``checks_by_k`` and ``samples`` show."""
    batches = [flag.batch for flag in flags if flag.batch is not None]
    found = [
        *_of_topics(model, flags),
        *_of_sets(model, tables["checks"], batches),
        *_of_depths(tables["checks"]),
        *_of_whole_table(model, tables["checks"], tables["checks_by_k"]),
        *_of_samples(tables["samples"]),
    ]
    table = pd.DataFrame(sorted(found, key=lambda each: -each.importance), columns=Finding._fields)
    # One topic is often both ribosomal and background, with one remedy.
    table = table[(table["topics"] == "") | ~table.duplicated(["topics", "advice"])].reset_index(drop=True)
    table = table.astype({"importance": float}).assign(rank=np.arange(1, len(table) + 1))
    table["leading"] = table["rank"] <= MOST_LEADING
    return table[["rank", "kind", "topics", "finding", "advice", "importance", "leading"]]


def _of_topics(model: TopicModel, flags: Sequence[Flag]) -> Iterator[Finding]:
    shares, ids = model.shares.to_numpy(), model.memberships.columns
    for flag in flags:
        # A community of one species is no fault, and a single topic is only the overall frequencies.
        if not flag.raised.any() or flag.name == "one feature" or model.k == 1:
            continue
        first, *rest = sorted(np.flatnonzero(flag.raised), key=lambda at: -shares[at])
        text = f"Topic {ids[first]} ({percent(shares[first])} of all membership) needs care: {flag.evidence[first]}"
        if rest:
            others = f"{ids[rest[0]]} has" if len(rest) == 1 else f"{len(rest)} more topics have"
            text += f"; {others} the same flag"
        importance = flag.raised.mean() if flag.name == "no mass" else shares[flag.raised].sum()
        kind = flag.name if flag.batch is None else "batch"
        yield Finding(kind, f"{text}.", f"{_flag_advice(model, flag)}.", importance, "; ".join(ids[[first, *rest]]))


def _flag_advice(model: TopicModel, flag: Flag) -> str:
    if flag.batch is not None:
        return _batch_advice(model, flag.batch)
    if flag.name in ("ribosomal", "background") and not (model.record and model.record.balance):
        return BALANCE
    return ADVICE.get(flag.name, OTHER_ADVICE)


def _batch_advice(model: TopicModel, column: str) -> str:
    if column in model.corrected:
        return f"The fit already corrects for {column}, so check whether its levels hold different kinds of sample"
    return f"If {column} is technical, and each level holds the same kinds of sample, try --correct {quote(column)}"


def _of_sets(model: TopicModel, checks: pd.DataFrame, batches: list[str]) -> Iterator[Finding]:
    """For each set, its most important flagged mean, and likewise its spread."""
    of_sets = checks[(checks["depth"] == "observed") & (checks["check"] != checks["statistic"])]
    rows = of_sets[of_sets["flagged"] & ((of_sets["statistic"] != "outliers") | (of_sets["ratio"] > 1))]
    n_checked, gaps = of_sets["n_samples"].max(), (rows["observed"] - rows["replicated"]).abs()
    # Outliers are counted in samples, and the other statistics in fractions of a sample's counts.
    rows = rows.assign(importance=(gaps * rows["n_samples"]).where(rows["statistic"] != "outliers", gaps * INDIRECT))
    rows["importance"] /= n_checked
    rows = rows[rows["importance"] >= SLIGHT].sort_values("importance", ascending=False, kind="stable")
    for row in rows.groupby([rows["check"], rows["statistic"] == "mean"]).head(1).itertuples():
        advice = f"Look at the samples with extreme {row.check} counts, and drop any that are damaged or contaminated"
        if row.statistic == "mean" and row.by in batches:
            advice = _batch_advice(model, row.by)
        elif row.ratio < 1:
            advice = f"Read the level of {row.check} counts from the counts themselves, and not from the topics"
        yield Finding(f"{row.check} counts", _set_sentence(row), f"{advice}.", row.importance)


def _set_sentence(row: Any) -> str:
    where = f"In {row.by} {row.group}" if row.by else "Across the samples"
    more = row.observed > row.replicated
    if row.statistic == "outliers":
        return (
            f"{where}, more samples than the model expects have an unusual fraction of "
            f"{row.check} counts ({row.observed:,.0f} against {row.replicated:,.0f}, of {row.n_samples:,} checked)."
        )
    figures = f"{row.observed:.1%} against {row.replicated:.1%}"
    if row.statistic == "mean":
        side = "higher" if more else "lower"
        return f"{where}, the fraction of {row.check} counts is {side} than the model expects ({figures})."
    return (
        f"{where}, the fraction of {row.check} counts varies {'more' if more else 'less'} than the model expects "
        f"(standard deviation {figures})."
    )


def _of_depths(checks: pd.DataFrame) -> Iterator[Finding]:
    """For each batch column, its shallowest level, if that is far shallower than its deepest."""
    for column, rows in checks.query("depth == 'simulated' and by != '' and statistic == 'mean'").groupby("by"):
        low, high = rows.loc[rows["observed"].idxmin()], rows.loc[rows["observed"].idxmax()]
        if (low["flagged"] or high["flagged"]) and low["observed"] <= SHALLOWER_BATCH * high["observed"]:
            yield Finding(
                "batch depth",
                f"Samples in {column} {low['group']} are shallower than those in {high['group']} (a mean depth of "
                f"{low['observed']:,.0f} against {high['observed']:,.0f}).",
                f"Their memberships are less certain. When you compare groups, add --adjust {quote(str(column))}.",
                INDIRECT * low["n_samples"] / rows["n_samples"].sum(),
            )


def _of_whole_table(model: TopicModel, checks: pd.DataFrame, by_k: pd.DataFrame) -> Iterator[Finding]:
    whole = checks[(checks["check"] == checks["statistic"]) & checks["flagged"] & (checks["ratio"] > 1)]
    ratios, k = dict(zip(whole["check"], whole["ratio"], strict=True)), model.k
    usual = "That is usual in real counts, and the intervals allow for it"
    if "leftover_structure" in ratios:
        text = f"K={k} leaves out a pattern {_times(ratios['leftover_structure'])} as strong as counting noise gives"
        onwards = by_k[(by_k["check"] == "leftover_structure") & (by_k["model"] >= k)].set_index("model")["ratio"]
        sharp = onwards.shift() > SHARP_FALL * onwards
        falls = onwards[(onwards.index > k) & (sharp | (onwards <= RATIO_HIGH))]
        own = by_k[by_k["model"] == k].iloc[0]
        if own.get("batch_fraction", 0) >= BATCH_PATTERN:
            text += f", and {percent(own['batch_fraction'])} of it is differences by {own['batch']}."
            yield Finding("batch pattern", text, f"{_batch_advice(model, own['batch'])}.", INDIRECT)
        elif len(falls):
            size = falls.index[0]
            advice = f"A topic may be missing: try --examine {size}, and see whether the new topics recur."
            yield Finding(
                "missing topic", f"{text}, which falls to {_times(falls[size])} at K={size}.", advice, 1 / size
            )
        elif len(onwards) > 1:
            advice = f"{usual}. No larger K that was fitted removes it, so do not raise K for its sake."
            yield Finding("leftover structure", f"{text}.", advice, SLIGHT)
        else:
            advice = (
                "Fit larger Ks too: a sharp fall would show a missing topic, and a slow one is usual in real counts."
            )
            yield Finding("leftover structure", f"{text}.", advice, SLIGHT)
    elif "pearson" in ratios:
        text = f"The commonest features vary {_times(ratios['pearson'])} as much as counting noise allows."
        yield Finding("overdispersion", text, f"{usual}.", SLIGHT)


def _of_samples(samples: pd.DataFrame) -> Iterator[Finding]:
    def some(chosen: pd.Series, one: str, several: str) -> str:
        return f"{chosen.sum():,} of the {len(samples):,} samples {one if chosen.sum() == 1 else several}"

    if (shallow := samples["shallow"]).any():
        depths = samples["depth"]
        yield Finding(
            "shallow samples",
            f"{some(shallow, 'is', 'are')} far shallower than the rest, with at most {depths[shallow].max():,.0f} "
            f"counts against a median of {depths.median():,.0f}.",
            "They may be failed libraries, and are left out of tests and checks. Drop them with --min-depth.",
            shallow.mean(),
        )
    if (poor := samples["poor_fit"]).any():
        yield Finding(
            "poor fit",
            f"{some(poor, 'fits', 'fit')} much worse than others of like depth, with a deviance up to "
            f"{_times(samples['relative_deviance'][poor].max())} the typical.",
            "Look at the worst in samples.tsv: they may be contaminated, or of a kind too rare to get a topic.",
            poor.mean(),
        )


def _times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 10 else f"{float(f'{ratio:.2g}'):,.0f} times"
