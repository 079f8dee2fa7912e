"""For plots of a table of results: find the table, and the labels and colours of its topics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._errors import InputError, examples
from ..results import Results
from .canvas import shown
from .colours import PALETTE
from .styling import Names, given_names, styled_model


@dataclass(frozen=True)
class TopicStyle:
    label: str  # the ID, over any name
    colour: str

    @property
    def one_line(self) -> str:
        return self.label.replace("\n", "  ", 1).replace("\n", " ")


def result_table(
    source: Results | pd.DataFrame, name: str, made_by: str, needed: Iterable[str], k: Any
) -> pd.DataFrame:
    """One model's rows of the table that was passed, or of the analysis's table ``name``."""
    table = source
    if isinstance(source, Results):
        table = source.tables.get(name, pd.DataFrame())
        if "model" in table:
            table = table[table["model"] == styled_model(source, k, None).name]
        if table.empty:
            raise InputError(f"This analysis has no {name} for that K. Pass a table from topicbraid.{made_by}.")
    if not isinstance(table, pd.DataFrame) or table.empty or not set(needed) <= set(table):
        raise InputError(f"This plot needs an Analysis, or a table from topicbraid.{made_by} with at least one row.")
    if "model" in table and not isinstance(source, Results):
        models = table["model"].unique().tolist()
        if k not in models and (k is not None or len(models) > 1):
            raise InputError(f"This plot shows one model. Name it with k=, one of: {examples(models, 30)}.")
        table = table[table["model"] == (models[0] if k is None else k)]
    return table.reset_index(drop=True)


def topic_styles(source: Results | pd.DataFrame, topics: Iterable[str], k: Any, names: Names) -> dict[str, TopicStyle]:
    """Every topic of an analysis's model or, for a table, which knows no paths, these topics in one colour."""
    if isinstance(source, Results):
        styled = styled_model(source, k, names)
        styles = map(TopicStyle, styled.stacked_labels(), styled.colours)
        return dict(zip(styled.model.memberships.columns, styles, strict=True))
    given = given_names(source, names)
    return {topic: TopicStyle(f"{shown(topic)}\n{shown(given.get(topic, ''))}".strip(), PALETTE[0]) for topic in topics}


def text_column(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as text. It is empty where it does not apply, also after a round trip through a file."""
    return table.reindex(columns=[name])[name].astype(object).map(lambda value: "" if pd.isna(value) else shown(value))


def replication_table(source: object, given: pd.DataFrame | None) -> pd.DataFrame | None:
    """The table that was passed, or else an analysis's own, if it has one."""
    if given is None:
        return source.tables.get("replication") if isinstance(source, Results) else None
    if not {"topic", "k", "replication", "recurs"} <= set(getattr(given, "columns", ())):
        raise InputError("replication must be the table from topicbraid.replication.")
    return given
