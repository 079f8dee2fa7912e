"""Topic models inside an R object: fastTopics' and topicmodels' fits, and lists of them such as alto's."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..files import reading
from ..r_values import RValue, read_r
from ..rds import is_dense, is_frame, whole_frame

Fit = tuple[str, str, pd.DataFrame, pd.DataFrame]  # its name, R's word for its memberships, and its two tables

_PARTS = [("L", "F"), ("gamma", "beta"), ("topics", "terms")]  # fastTopics, alto, and topicmodels' posterior()


def read_r_fits(name: str, path: Path) -> list[Fit]:
    with reading(path):
        return list(_fits(name, read_r(path), path))


def _fits(name: str, value: RValue, path: Path) -> Iterator[Fit]:
    if is_dense(value["gamma"]) and is_dense(value["beta"]):
        # topicmodels keeps its labels in slots of their own.
        memberships, topics = whole_frame(value["gamma"], path), whole_frame(value["beta"], path)
        if len(documents := value["documents"].texts()) == len(memberships):
            memberships.index = documents
        if len(terms := value["terms"].texts()) == topics.shape[1]:
            topics.columns = terms
        yield name, "gamma", memberships, topics
        return
    parts = {} if value.type == "ENV" else value.items()  # an environment may contain itself
    for words in _PARTS:
        if all(word in parts and (is_dense(parts[word]) or is_frame(parts[word])) for word in words):
            yield name, words[0], whole_frame(parts[words[0]], path), whole_frame(parts[words[1]], path)
            return
    if "lda_model" in parts:  # alto's own file, which may also hold the topicmodels fit that it came from
        yield from _fits(name, parts["lda_model"], path)
        return
    for key, part in parts.items():
        yield from _fits(f"{name}_{key}", part, path)
