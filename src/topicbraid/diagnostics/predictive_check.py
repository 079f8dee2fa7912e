"""Compare the counts with replicates drawn from the fitted model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError
from .._parallel import map_threads, serial_blas, thread_count
from ..checks import Statistic, Tables, as_statistic
from ..counts import Counts, CountsLike
from ..labels import sample_column
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import Column, Columns, columns, few_levels, matched
from .predictive_draws import Replicator, View

TAIL = 0.01
RATIO_LOW, RATIO_HIGH = 0.8, 1.25
BATCH_VALUES = 500_000  # drawn at a time
HELD_VALUES = 10_000_000  # by all threads together

StatisticLike: TypeAlias = Statistic | Callable[..., Any]


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """The result of `predictive_check`.

    Attributes
    ----------
    table : DataFrame
        A row for each statistic and group. ``check`` and ``statistic`` name it. ``by`` and ``group`` say which samples
        it covers (``"all"``, or a level), and ``n_samples`` how many. ``observed`` stands beside ``replicated``, the
        replicates' mean, and ``low`` and ``high``, which hold 95% of them. ``tail_fraction`` is the fraction of the
        replicates that lie as far out as the observed value, on its side. A row is ``flagged`` where that is below
        0.01 and ``ratio``, of observed to replicated, lies outside 0.8–1.25. ``depth`` and ``draws`` record the run.
    replicates : DataFrame
        A row for each draw, and a column for each row of ``table``.
    depth : str
        ``"observed"`` or ``"simulated"``.
    notes : list of str
        Says so if the check used a subsample.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame
    depth: str
    notes: list[str]

    def __repr__(self) -> str:
        shown = self.table.drop(columns=["depth", "draws"]).to_string(max_rows=60, float_format="{:.4g}".format)
        return "\n".join([self._headline(), *self.notes, shown])

    def _repr_html_(self) -> str:
        return f"<p>{escape(' '.join([self._headline(), *self.notes]))}</p>{self.table.to_html(max_rows=60)}"

    def _headline(self) -> str:
        return (
            f"{self.table['flagged'].sum()} of {len(self.table)} rows are flagged, "
            f"from {len(self.replicates)} replicates at {self.depth} depths."
        )


@serial_blas()
def predictive_check(
    model: TopicModel,
    counts: CountsLike,
    statistic: StatisticLike | Sequence[StatisticLike],
    *,
    by: Columns = None,
    subset: Column | None = None,
    depth: str = "observed",
    draws: int = 200,
    max_samples: int = 10_000,
    rng: int = 0,
    threads: int | None = None,
) -> PredictiveCheck:
    """Ask whether counts drawn from the model look like the real ones, in one respect.

    Each replicate draws memberships and topics from their posteriors, and then counts.

    Parameters
    ----------
    model : TopicModel
    counts : AnnData, DataFrame or array
        The counts that the model was fitted to.
    statistic : one of `topicbraid.checks`, a function, or a list of these
        A function takes a SciPy CSR array of samples × the model's features, and returns a number, or a list or a
        dict of numbers.
    by : str, Series or a list of them, optional
        Adds rows for each level, such as each batch.
    subset : str or Series, optional
        True for the samples to check.
    depth : {"observed", "simulated"}
        Keep each sample's depth, or draw all depths from one fitted negative binomial.
    draws : int, default 200
    max_samples : int, default 10,000
        Of more samples, a random subsample is checked, and the result says so.
    rng : int, default 0
    threads : int, optional
        The result does not depend on it.

    Returns
    -------
    PredictiveCheck
    """
    check_model(model)
    check_whole("draws", draws, 2)
    check_whole("max_samples", max_samples, 1)
    check_whole("rng", rng, 0)
    if depth not in ("observed", "simulated"):
        raise InputError(f'depth must be "observed" or "simulated", not {depth!r}.')
    statistics = [as_statistic(each) for each in (statistic if isinstance(statistic, list | tuple) else [statistic])]
    if not statistics:
        raise InputError("statistic is an empty list. Give at least one, such as checks.pearson().")
    model, found = matched(model, counts)
    groupings = columns(model.samples, by, "by")
    eligible = found.select(_eligible(model, found, subset))
    checked = eligible.subsample(max_samples, np.random.default_rng(rng))
    replicator = Replicator(model, found, checked, depth == "simulated", threads)
    groups = _groups(groupings, checked.samples.index)
    observed, replicated = _measure(replicator, statistics, groups, draws, rng, threads)
    if not observed:
        raise InputError(f"There is nothing to check: K={model.k} needs more samples and features than topics.")
    rows = [
        {"check": statistics[which].name, "statistic": row, "by": groups[group].by, "group": groups[group].name}
        | _compare(values, replicated[which, group, row])
        | {"n_samples": len(groups[group].samples), "depth": depth, "draws": draws}
        for (which, group, row), values in observed.items()
    ]
    n_eligible, names = eligible.shape[0], ", ".join(dict.fromkeys(each.name for each in statistics))
    note = f"The predictive checks ({names}) used a random {max_samples:,} of the {n_eligible:,} samples."
    replicates = pd.DataFrame(np.column_stack([replicated[key] for key in observed]))
    return PredictiveCheck(pd.DataFrame(rows), replicates, depth, [note] if n_eligible > max_samples else [])


class _Group(NamedTuple):
    by: str
    name: str
    samples: np.ndarray


def _eligible(model: TopicModel, counts: Counts, subset: Column | None) -> np.ndarray:
    if subset is None:
        return counts.depths > 0
    chosen = sample_column(model.samples, subset, "subset")
    if pd.api.types.infer_dtype(chosen) != "boolean" or not chosen.any():
        raise InputError("subset must be True for some samples and False for the rest, as in obs['batch'] == 'a'.")
    return (counts.depths > 0) & chosen.to_numpy(dtype=bool, na_value=False)


def _groups(groupings: list[pd.Series], checked: pd.Index) -> list[_Group]:
    groups = [_Group("", "all", np.arange(len(checked)))]
    for values in groupings:
        codes, names = few_levels(values.loc[checked])
        groups += [_Group(str(values.name), name, np.flatnonzero(codes == code)) for code, name in enumerate(names)]
    return groups


Measured: TypeAlias = dict[tuple[int, int, str], np.ndarray]  # by statistic, group and row


def _measure(
    replicator: Replicator,
    statistics: list[Statistic],
    groups: list[_Group],
    draws: int,
    rng: int,
    threads: int | None,
) -> tuple[Measured, Measured]:
    """Each row's observed value or values, and its value in each replicate."""
    views: dict[bytes | None, View] = {}
    keys = []
    for statistic in statistics:
        pools = statistic.pools(replicator.counts)
        keys.append(None if pools is None else pools.tobytes())
        if keys[-1] not in views:
            views[keys[-1]] = replicator.view(pools)

    def record(into: dict[Any, list[np.ndarray]], which: int, tables: Tables) -> None:
        values = statistics[which].values(tables)
        for number, group in enumerate(groups):
            for row, found in statistics[which].rows(values, group.samples, replicator.model).items():
                into[which, number, row].append(found)

    observed: dict[Any, list[np.ndarray]] = defaultdict(list)
    replicated: dict[Any, list[np.ndarray]] = defaultdict(list)
    for which, statistic in enumerate(statistics):
        if not statistic.uses_probabilities:
            record(observed, which, replicator.observed(views[keys[which]]))
    size = replicator.memberships.size + sum(view.observed.size for view in views.values())
    step = max(1, BATCH_VALUES // size)

    def draw(first: int) -> list[Tables]:
        return replicator.draw(list(views.values()), min(step, draws - first), np.random.default_rng([rng, first]))

    # Every thread holds a few batches, so large ones get few threads.
    workers = min(thread_count(threads), max(2, HELD_VALUES // (size * step)))
    for batches in map_threads(draw, range(0, draws, step), workers):
        by_key = dict(zip(views, batches, strict=True))
        for which, (statistic, key) in enumerate(zip(statistics, keys, strict=True)):
            record(replicated, which, by_key[key])
            if statistic.uses_probabilities:
                record(observed, which, replicator.observed(views[key], by_key[key].probabilities))
    if observed.keys() != replicated.keys() or any(sum(map(len, found)) != draws for found in replicated.values()):
        raise InputError("A statistic must return the same names, or the same number of values, for every table.")
    in_order = sorted(observed, key=lambda key: key[:2])
    return {key: np.hstack(observed[key]) for key in in_order}, {key: np.hstack(replicated[key]) for key in in_order}


def _compare(observed: np.ndarray, replicated: np.ndarray) -> dict[str, Any]:
    added = observed.dtype.kind == "i"  # a number of samples may well be 0
    seen, typical = observed.mean(), replicated.mean()
    tail = (
        min((replicated >= observed).mean(), (replicated <= observed).mean()) if np.isfinite(seen + typical) else np.nan
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = 1.0 if seen == typical else (seen + added) / (typical + added)
        low, high = np.quantile(replicated, [0.025, 0.975])
    return {
        "observed": seen,
        "replicated": typical,
        "low": low,
        "high": high,
        "ratio": ratio,
        "tail_fraction": tail,
        "flagged": bool(tail < TAIL and not RATIO_LOW <= ratio <= RATIO_HIGH),
    }
