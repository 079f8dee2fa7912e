"""The figures that a run writes."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError, warn
from ..results import Results
from . import canvas
from ._alignment import alignment
from ._choice import choice
from ._embedding import embedding
from ._memberships import memberships
from ._predictive_check import predictive_check
from ._structure import structure
from ._timeseries import timeseries
from ._topics import topics
from .periods import are_periods, read_clock
from .styling import shown_levels, styled_model, top_labels

MOST_GROUPS = 40


def standard_figures(results: Results) -> dict[str, Figure]:
    """Draw each figure that applies to an analysis, without pyplot.

    Returns
    -------
    dict
        Figures by name: ``alignment`` and, where they apply, ``choice``, ``topics``, ``structure``, ``timeseries``,
        ``embedding``, ``memberships`` and ``predictive_check``. One that the metadata do not allow is left out with a
        warning.
    """
    model = styled_model(results, None, None).model
    described = list(results.models.values())[-1].topics is not None
    # An ID alone tells a reader nothing, so a topic without a name shows its most distinctive feature.
    top = {} if model.topics is None else top_labels(model)
    names = {topic: f"top: {label}" for topic, label in top.items()} | results.names
    plots: dict[str, tuple[bool, Callable[[Results], Axes | Figure]]] = {
        "alignment": (True, partial(alignment, labels="features" if described else "ids")),
        "choice": (len(results.models) > 1, choice),
        "topics": (model.topics is not None, topics),
        "structure": (
            model.k > 1,
            lambda results: structure(results, by=_grouping(results, model.samples), names=names),
        ),
        "timeseries": (model.k > 1 and results.settings.get("time") is not None, partial(timeseries, names=names)),
        "embedding": (model.k > 1 and bool(results.embeddings), partial(embedding, names=names)),
        "memberships": (model.k > 1, partial(memberships, names=names)),
        "predictive_check": (len(results.tables.get("checks", ())) > 0, predictive_check),
    }
    figures = {}
    for name, (applies, draw) in plots.items():
        if not applies:
            continue
        try:
            with canvas.without_pyplot():
                drawn = draw(results).figure
        except InputError as error:
            warn(f"The {name} figure is left out. {error}")
        else:
            assert isinstance(drawn, Figure)
            figures[name] = drawn
            if results.about.get("simulated"):
                canvas.add_heading(drawn, "Simulated data")
    return figures


def _grouping(results: Results, samples: pd.DataFrame) -> pd.Series | None:
    """The first group that has few enough values, or else the subjects. Periods are put in order of time."""
    subject, time = results.settings.get("subject"), results.settings.get("time")
    columns = [samples[name] for name in [*(results.settings.get("groups") or ()), subject] if name]
    column = next((column for column in columns if 1 < column.nunique() <= MOST_GROUPS), None)
    if column is None or subject is None or time is None or samples[time].isna().all():
        return column
    times = read_clock(samples[time]).times
    if not are_periods(column, times, shown_levels(samples[subject])[0]):
        return column
    starts = pd.Series(times, samples.index).groupby(column, observed=True).min().sort_values()
    return column.astype(object).astype(pd.CategoricalDtype(list(starts.index), ordered=True))
