"""Compare the counts with replicates drawn from the fitted model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._errors import InputError
from .._parallel import map_threads, serial_blas, thread_count
from ..checks import Statistic, Tables, as_statistic
from ..counts import Counts, CountsLike
from ..counts.shallow import is_shallow
from ..labels import sample_column
from ..limits import check_whole
from ..model import TopicModel, check_model
from ._arguments import Column, Columns, columns, few_levels, matched
from .predictive_draws import Replicator, View

TAIL = 0.01
CENTRAL = 0.025, 0.975
RATIO_LOW, RATIO_HIGH = 0.8, 1.25
BINS = 30
HISTOGRAM_COLUMNS = ["check", "quantity", "scale", "start", "stop", "observed", "replicated", "low", "high"]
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
        Says so if the check left out shallow samples, or used a subsample.
    distributions : DataFrame
        A histogram for each check that measures every sample, with a row for each bin: ``check``, the ``quantity``
        measured, its ``scale`` (``"linear"`` or ``"log"``), the bin's ``start`` and ``stop``, and the number of samples
        in it, as ``observed``, ``replicated``, ``low`` and ``high``.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame
    depth: str
    notes: list[str]
    distributions: pd.DataFrame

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

    Each replicate draws memberships and topics from their posteriors, and then counts. Shallow samples (see
    `deviance`) are left out.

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
    wanted, shallow = _wanted(model, found, subset), is_shallow(found.depths)
    eligible = wanted & ~shallow
    if not eligible.any():
        raise InputError("There is nothing to check: every sample of the subset is empty or shallow. Choose others.")
    checked = found.subsample(max_samples, np.random.default_rng(rng), among=eligible)
    replicator = Replicator(model, found, checked, depth == "simulated", threads)
    result = check_samples(replicator, statistics, groupings, draws, rng, threads)
    notes = subsample_note(result.table, int(eligible.sum()))
    if n_shallow := (wanted & shallow).sum():
        notes.append(f"Shallow samples ({n_shallow:,}) were left out.")
    return replace(result, notes=notes)


def check_samples(
    replicator: Replicator,
    statistics: list[Statistic],
    groupings: list[pd.Series],
    draws: int,
    rng: int,
    threads: int | None,
) -> PredictiveCheck:
    """`predictive_check`, once its arguments are checked and its samples chosen."""
    groups = _groups(groupings, replicator.checked.samples.index)
    observed, replicated = _measure(replicator, statistics, groups, draws, rng, threads)
    if not observed.rows:
        raise InputError(
            f"There is nothing to check: K={replicator.model.k} needs more samples and features than topics."
        )
    depth, keys = (
        "simulated" if replicator.simulate_depth else "observed",
        sorted(observed.rows, key=lambda key: key[:2]),
    )
    replicates = {key: np.hstack(replicated.rows[key]) for key in keys}
    rows = [
        {"check": statistics[which].name, "statistic": row, "by": groups[group].by, "group": groups[group].name}
        | _compare(np.hstack(observed.rows[which, group, row]), values)
        | {"n_samples": len(groups[group].samples), "depth": depth, "draws": draws}
        for (which, group, row), values in replicates.items()
    ]
    bins = [
        row
        for which, values in observed.by_sample.items()
        for row in _histogram(statistics[which], np.vstack(values), np.vstack(replicated.by_sample[which]))
    ]
    distributions = pd.DataFrame(bins, columns=HISTOGRAM_COLUMNS)
    return PredictiveCheck(
        pd.DataFrame(rows), pd.DataFrame(np.column_stack([*replicates.values()])), depth, [], distributions
    )


def subsample_note(table: pd.DataFrame, n_eligible: int) -> list[str]:
    """A sentence if the checks of ``table`` used fewer samples than they might have, and else none."""
    names, n_used = ", ".join(table["check"].unique()), table["n_samples"].max()
    if n_used == n_eligible:
        return []
    return [f"The predictive checks ({names}) used a random {n_used:,} of the {n_eligible:,} samples."]


class _Group(NamedTuple):
    by: str
    name: str
    samples: np.ndarray


def _wanted(model: TopicModel, counts: Counts, subset: Column | None) -> np.ndarray:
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


class _Measured:
    """What the statistics gave, with an array for each lot of tables."""

    def __init__(self) -> None:
        self.rows: dict[tuple[int, int, str], list[np.ndarray]] = defaultdict(list)  # by statistic, group and row
        self.by_sample: dict[int, list[np.ndarray]] = defaultdict(list)  # by statistic, tables × samples


def _measure(
    replicator: Replicator,
    statistics: list[Statistic],
    groups: list[_Group],
    draws: int,
    rng: int,
    threads: int | None,
) -> tuple[_Measured, _Measured]:
    """Each row's observed value or values, and its value in each replicate."""
    views: dict[bytes | None, View] = {}
    keys = []
    for statistic in statistics:
        pools = statistic.pools(replicator.counts)
        keys.append(None if pools is None else pools.tobytes())
        if keys[-1] not in views:
            views[keys[-1]] = replicator.view(pools)

    def record(into: _Measured, which: int, tables: Tables) -> None:
        values = statistics[which].values(tables)
        if statistics[which].quantity is not None:
            into.by_sample[which].append(values)
        for number, group in enumerate(groups):
            for row, found in statistics[which].rows(values, group.samples, replicator.model).items():
                into.rows[which, number, row].append(found)

    observed, replicated = _Measured(), _Measured()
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
    complete = all(sum(map(len, found)) == draws for found in replicated.rows.values())
    if not complete or observed.rows.keys() != replicated.rows.keys():
        raise InputError("A statistic must return the same names, or the same number of values, for every table.")
    return observed, replicated


def _histogram(statistic: Statistic, observed: np.ndarray, replicated: np.ndarray) -> list[tuple[Any, ...]]:
    """The rows of `PredictiveCheck.distributions`, from values of shape tables × samples."""
    tables = np.vstack([observed.mean(axis=0), replicated])
    positive = tables[tables > 0]
    if logarithmic := statistic.logarithmic and len(positive) > 0:
        tables = np.log(np.maximum(tables, positive.min()))
    edges = np.linspace(tables.min(), max(tables.max(), tables.min() + 1e-3), BINS + 1)  # all may be equal
    seen, *drawn = (np.histogram(values, edges)[0] for values in tables)
    edges, scale = (np.exp(edges), "log") if logarithmic else (edges, "linear")
    bins = zip(edges[:-1], edges[1:], seen, np.mean(drawn, axis=0), *np.quantile(drawn, CENTRAL, axis=0), strict=True)
    return [(statistic.name, statistic.quantity, scale, *values) for values in bins]


def _compare(observed: np.ndarray, replicated: np.ndarray) -> dict[str, Any]:
    added = observed.dtype.kind == "i"  # a number of samples may well be 0
    seen, typical = observed.mean(), replicated.mean()
    tail = (
        min((replicated >= observed).mean(), (replicated <= observed).mean()) if np.isfinite(seen + typical) else np.nan
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = 1.0 if seen == typical else (seen + added) / (typical + added)
        low, high = np.quantile(replicated, CENTRAL)
    return {
        "observed": seen,
        "replicated": typical,
        "low": low,
        "high": high,
        "ratio": ratio,
        "tail_fraction": tail,
        "flagged": bool(tail < TAIL and not RATIO_LOW <= ratio <= RATIO_HIGH),
    }
