"""The predictive checks that every run makes, all on one subsample of the counts."""

import numpy as np
import pandas as pd

from .. import checks
from .._parallel import map_threads, serial_blas
from ..counts import Counts
from ..counts.shallow import is_shallow
from ..model import Ensemble, TopicModel
from .predictive_check import PredictiveCheck, check_samples, subsample_note
from .predictive_draws import Replicator
from .residual_pattern import residual_pattern
from .stacking import stack_by_model

DRAWS = 100  # the fewest that can show a tail below 0.01
RATIO_DRAWS = 5  # at the other Ks, where only the replicates' mean is wanted
SET_SAMPLES, TABLE_SAMPLES = 2_000, 150
MOST_LEVELS = 20  # of a grouping whose levels are checked one by one
RAREST_SET = 0.005  # of all the counts
BY_K_COLUMNS = ["check", "observed", "replicated", "ratio", "n_samples", "draws"]


@serial_blas()
def run_checks(
    ensemble: Ensemble,
    counts: Counts,
    k: int,
    sets: dict[str, np.ndarray],
    groupings: list[pd.Series],
    batches: list[pd.Series],
    rng: int,
    threads: int | None,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables ``checks`` and ``check_distributions`` at ``k``, and ``checks_by_k``; and notes on what was left out.

    ``counts`` must be matched to the models.
    """
    generator, usable = np.random.default_rng(rng), (counts.depths > 0) & ~is_shallow(counts.depths)
    many = counts.subsample(SET_SAMPLES, generator, among=usable)
    few = many.subsample(TABLE_SAMPLES, generator)
    notes: list[str] = []

    def check_table(size: int, draws: int = RATIO_DRAWS, threads: int | None = 1) -> PredictiveCheck:
        replicator = Replicator(ensemble[size], counts, few, False, threads)
        return check_samples(replicator, [checks.pearson(), checks.leftover_structure()], [], draws, rng, threads)

    def check_each(statistics: list[checks.Statistic], by: list[pd.Series], simulate_depth: bool) -> PredictiveCheck:
        by = list({values.name: values for values in by if values.nunique() <= MOST_LEVELS}.values())
        replicator = Replicator(ensemble[k], counts, many, simulate_depth, threads)
        return check_samples(replicator, statistics, by, DRAWS, rng, threads)

    results = [check_table(k, DRAWS, threads)]
    rare = [name for name, mask in sets.items() if counts.frequencies[mask].sum() < RAREST_SET]
    if in_sets := [checks.set_fraction(mask, name=name) for name, mask in sets.items() if name not in rare]:
        results.append(check_each(in_sets, [*groupings, *batches], False))
    if rare:
        notes.append(
            f"These sets were not checked, as each holds under {RAREST_SET:.1%} of the counts: {', '.join(rare)}."
        )
    rarefied = many.depths.var() <= many.depths.mean() / 2  # far more even than Poisson counts
    if not rarefied:
        results.append(check_each([checks.depth()], batches, True))
    notes += [note for result in results for note in subsample_note(result.table, int(usable.sum()))]

    table = pd.concat([result.table for result in results], ignore_index=True)
    # Kinds of cell differ in depth, so only a batch's is suspect. And a group's spread mostly repeats the overall one.
    table["flagged"] &= np.where(table["by"] == "", table["depth"] == "observed", table["statistic"] == "mean")
    others = [size for size in ensemble if size != k]
    by_k = dict(zip(others, map_threads(check_table, others, threads), strict=True)) | {k: results[0]}
    ratios = [
        (size, by_k[size].table[BY_K_COLUMNS].assign(**_closest_batch(ensemble[size], few, batches)))
        for size in ensemble
    ]
    return {
        "checks": stack_by_model([(k, table)]),
        "checks_by_k": stack_by_model(ratios),
        "check_distributions": stack_by_model([(k, result.distributions) for result in results]),
    }, notes


def _closest_batch(model: TopicModel, some: Counts, batches: list[pd.Series]) -> dict[str, str | float]:
    """The batch column that explains most of the largest pattern in the residuals, and how much."""
    if not batches:
        return {}
    pattern = residual_pattern(model, some)
    fraction, name = max((pattern.explained_by(values), str(values.name)) for values in batches)
    return {"batch": name, "batch_fraction": fraction}
