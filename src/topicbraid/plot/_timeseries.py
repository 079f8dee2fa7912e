"""Memberships over time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._errors import InputError
from ..diagnostics._arguments import Columns
from ..labels import positions
from ..results import Results
from .styling import Names, Source, Styled, setting, study_groups, styled_model
from .time_course import Periods, time_course
from .time_panels import draw_course


def timeseries(
    source: Source,
    *,
    time: str | pd.Series | None = None,
    subject: str | pd.Series | None = None,
    periods: Periods = None,
    by: Columns = None,
    subjects: Iterable[Any] | None = None,
    intervals: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    k: int | str | None = None,
    names: Names = None,
) -> Figure:
    """Draw each topic's membership over time.

    Up to eight subjects get a panel each. More are drawn together, as thin lines under their mean. Kinds of sample
    such as body sites, and the arms of a trial, are kept apart. An analysis supplies its own time, subject and
    intervals, and from its groups, the periods and ``by``.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    time : str or Series
        Numbers, dates, or labels such as "week 2". Shallow samples and those without a time are left out.
    subject : str or Series, optional
        Without it, all samples make one series.
    periods : str, Series or dict, optional
        What to shade: a column such as the treatment, or ``{"course": (12, 16)}``. Of a column's values, those with
        names like "before", "washout" or "control" are left clear; if there are none such, the first is.
    by : str or Series, or a list of them, optional
        Draws a panel for each value or combination, and keeps nothing else apart. ``[]`` draws one panel.
    subjects : list, optional
        The subjects to show. Without ``by``, up to 24 are drawn one by one.
    intervals : (DataFrame, DataFrame), optional
        From `membership_intervals`. They are drawn as bands in single subjects' panels.
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    styled = styled_model(source, k, names)
    time, subject = setting(source, "time", time), setting(source, "subject", subject)
    if time is None:
        raise InputError("A time series needs time=, a metadata column or a Series indexed by sample.")
    groups = study_groups(source)
    course = time_course(styled.model, time, subject, groups=groups, periods=periods, by=by, subjects=subjects)
    if intervals is None and isinstance(source, Results):
        intervals = _stored_intervals(source, styled)
    return draw_course(styled, course, _bounds(intervals, styled))


def _stored_intervals(results: Results, styled: Styled) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """An analysis has intervals for the K examined, and on large data for only some samples."""
    table, memberships = results.tables.get("intervals"), styled.model.memberships
    if table is None or len(table) != memberships.size or styled.model.k != results.k:
        return None
    wide = table.pivot(index="sample", columns="topic", values=["low", "high"])
    return wide["low"], wide["high"]


def _bounds(intervals: tuple[pd.DataFrame, pd.DataFrame] | None, styled: Styled) -> np.ndarray | None:
    if intervals is None:
        return None
    if not isinstance(intervals, tuple | list) or [type(bound) for bound in intervals] != [pd.DataFrame] * 2:
        raise InputError("intervals must be the (low, high) tables from membership_intervals.")
    memberships, places = styled.model.memberships, {"wanted_by": "the model", "found_in": "the intervals"}
    return np.array(
        [
            bound.iloc[
                positions(memberships.index, bound.index, "sample", **places),
                positions(memberships.columns, bound.columns, "topic", **places),
            ]
            for bound in intervals
        ]
    )
