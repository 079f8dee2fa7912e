"""The figures that a run writes."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError, warn
from ..columns.kinds import is_quantity
from ..results import Results
from . import canvas
from ._alignment import alignment
from ._check_distributions import check_distributions
from ._checks_by_k import checks_by_k
from ._choice import choice
from ._effects import effects
from ._embedding import embedding
from ._groups import groups
from ._markers import markers
from ._memberships import memberships
from ._predictive_check import predictive_check
from ._prevalence_curve import prevalence_curve
from ._ranked_weights import ranked_weights
from ._structure import structure
from ._timeseries import timeseries
from ._topics import topics
from ._transitions import transitions
from .figure_files import FIGURES
from .fonts import missing_glyphs, warn_of_glyphs
from .result_tables import text_column
from .styling import find_model, study_groups

MOST_GROUPS = 40
GROUP_FIGURES = ("groups", "groups_2", "groups_3")


def standard_figures(results: Results) -> dict[str, Figure]:
    """Draw each figure that applies to an analysis, without pyplot.

    Returns
    -------
    dict
        Figures by the name of their plot. ``replication`` is the alignment coloured by it, and ``groups_2`` and
        ``groups_3`` show further groups. A figure that the metadata do not allow is left out with a warning.
    """
    figures = {name: figure for name in FIGURES if (figure := standard_figure(results, name))}
    warn_of_glyphs(missing_glyphs(figures.values()))
    return figures


def standard_figure(results: Results, name: str) -> Figure | None:
    """None where it does not apply."""
    if (draw := applicable_plots(results).get(name)) is None:
        return None
    try:
        with canvas.without_pyplot():
            figure = draw(results).figure
    except InputError as error:
        warn(f"The {name} figure is left out. {error}")
        return None
    assert isinstance(figure, Figure)
    if results.about.get("simulated"):
        canvas.add_heading(figure, "Simulated data")
    return figure


def applicable_plots(results: Results) -> dict[str, Callable[[Results], Axes | Figure]]:
    model = results.models[find_model(results.alignment, results.k)]
    several, described = model.k > 1, model.topics is not None
    compared = [name for name in study_groups(results) if _are_levels(model.samples[name])]
    several_ks = len({one.k for one in results.models.values()}) > 1
    within = results.settings.get("within")

    def has(table: str) -> bool:
        return len(results.tables.get(table, ())) > 0

    plots: dict[str, tuple[bool, Callable[[Results], Axes | Figure]]] = {
        "alignment": (True, alignment),
        "replication": (has("replication") and several_ks, partial(alignment, colour_by="replication")),
        "choice": (several_ks, choice),
        "topics": (described, topics),
        "ranked_weights": (described, ranked_weights),
        "markers": (has("markers"), markers),
        "structure": (several, lambda results: structure(results, by=_grouping(results, model.samples))),
        **{
            figure: (several, partial(groups, by=name, within=None if within == name else within))
            for figure, name in zip(GROUP_FIGURES, compared, strict=False)
        },
        "effects": (several and has("associations") and _worth_a_forest(results.tables["associations"]), effects),
        "timeseries": (several and results.settings.get("time") is not None, timeseries),
        "transitions": (has("transitions"), transitions),
        "embedding": (several and bool(results.embeddings), embedding),
        "memberships": (several, memberships),
        "prevalence_curve": (several, prevalence_curve),
        "predictive_check": (has("checks"), predictive_check),
        "check_distributions": (has("check_distributions"), check_distributions),
        "checks_by_k": (has("checks_by_k") and several_ks, checks_by_k),
    }
    return {name: draw for name, (applies, draw) in plots.items() if applies}


def _worth_a_forest(table: pd.DataFrame) -> bool:
    """Without intervals or strata, the effects show no more than the figure of the groups."""
    return bool(table["low"].notna().any() or text_column(table, "stratum").any())


def _are_levels(column: pd.Series) -> bool:
    return 1 < column.nunique() <= MOST_GROUPS and not is_quantity(column)


def _grouping(results: Results, samples: pd.DataFrame) -> str | None:
    """The first group that has few enough values, or else the subjects."""
    names = [*(results.settings.get("groups") or ()), results.settings.get("subject")]
    return next((name for name in names if name and 1 < samples[name].nunique() <= MOST_GROUPS), None)
