"""Count the dominant topic at one visit against that at the next."""

import numpy as np
import pandas as pd

from .._errors import InputError
from .._level_sums import indicator
from ..columns.times import read_clock
from ..labels import sample_column
from ..model import TopicModel, check_model
from ._arguments import Column, few_levels
from .comparison import combinations, usable_samples


def transitions(model: TopicModel, subject: Column, time: Column, *, by: Column | None = None) -> pd.DataFrame:
    """Count how often each dominant topic is followed by each other at a subject's next visit.

    A subject's samples at one time are averaged into one visit, and of topics that tie the first is dominant. Shallow
    samples and those with a missing value are left out, so the visits on either side of them follow each other.

    Parameters
    ----------
    model : TopicModel
    subject : str or Series
    time : str or Series
        Numbers, dates, or labels that give an order, such as "week 2". Only the order counts, and not the gaps.
    by : str or Series, optional
        Count in each level of this column. A subject has a separate series in each, as for two sites of one body.

    Returns
    -------
    DataFrame
        A row from each topic that some visit leaves to each topic: ``from``, ``to``, ``n``, ``fraction`` (of the steps
        from that topic), ``n_subjects`` (who took this step), and ``n_shallow`` and ``n_missing`` (samples left out of
        the whole table). With ``by``, these follow ``by`` (the column's name) and ``group``.
    """
    check_model(model)
    subjects = sample_column(model.samples, subject, "subject")
    times = pd.Series(read_clock(sample_column(model.samples, time, "time"), subjects).times)
    groups = pd.Series("", subjects.index) if by is None else sample_column(model.samples, by, "by")
    usable, left_out = usable_samples(model, [subjects, times, groups])
    codes, names = few_levels(groups[usable])
    samples = pd.DataFrame({"group": codes, "subject": pd.factorize(subjects[usable])[0], "time": times[usable].array})
    visit = combinations(*(values.to_numpy() for _, values in samples.items()))
    visits = samples.drop_duplicates()
    visits = visits.assign(to=(indicator(visit, len(visits)) @ model.memberships.to_numpy()[usable]).argmax(axis=1))
    visits["from"] = visits.sort_values("time").groupby(["group", "subject"])["to"].shift(fill_value=-1)
    steps = visits[visits["from"] >= 0]
    if steps.empty:
        raise InputError(
            f"No subject of {subjects.name!r} has usable samples at two times{'' if by is None else ' in one group'}, "
            "so there are no transitions to count. Check the columns given as subject and time."
        )
    counted = steps.groupby(["group", "from", "to"])["subject"].agg(n="size", n_subjects="nunique")
    every = steps[["group", "from"]].drop_duplicates().merge(pd.Series(np.arange(model.k), name="to"), how="cross")
    table = counted.reindex(pd.MultiIndex.from_frame(every), fill_value=0).sort_index().reset_index()
    table.insert(4, "fraction", table["n"] / table.groupby(["group", "from"])["n"].transform("sum"))
    topics = model.memberships.columns.to_numpy()
    table = table.assign(**{end: topics[table[end]] for end in ("from", "to")}, **left_out)
    if by is None:
        return table.drop(columns="group")
    table.insert(0, "by", str(groups.name))
    return table.assign(group=np.array(names, dtype=object)[table["group"]])
