"""Fill the page's templates."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from inspect import getmembers, isfunction
from operator import contains

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..counts.record import plural
from ..diagnostics.comparison import MIN_UNITS
from ..diagnostics.deviance import POOR_FIT_RULE
from ..diagnostics.examination import MOST_SAMPLES
from ..diagnostics.multiplicity import Q_VALUE
from ..plot.colours import path_colours
from ..plot.styling import model_title, styled_model
from ..results import Results
from . import formatting
from .by_model import by_model
from .cards import topic_cards
from .compression import pack
from .downloads import downloads
from .explanations import CAPTIONS, CHECK_CAPTIONS, CHECKS, EXPLANATIONS
from .figures import inline_figures
from .sankey import sankey
from .search import search_index
from .set_aside import set_aside_counts, without_sample_ids
from .time_strips import time_strips

MOST_CARD_CHARACTERS = 1_500_000  # above this, the cards of the models not examined are compressed

_environment = Environment(
    loader=PackageLoader(__package__, "page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= dict(getmembers(formatting, isfunction), model_title=model_title, pack=pack, plural=plural)
_environment.tests["holding"] = contains


def render_report(results: Results, figures: Mapping[str, str]) -> str:
    """Write the report: one page of HTML that needs no other file and no network.

    Parameters
    ----------
    results : Results
    figures : dict of name to str
        The figures of `standard_figures`, as SVG. They are put in the page as they are.

    Returns
    -------
    str
    """
    return prepare_report(results)(figures)


def prepare_report(results: Results) -> Callable[[Mapping[str, str]], str]:
    """Do the work that needs no figures, while another process draws them. The function returned takes the figures."""
    templates = {name: _environment.get_template(name) for name in _environment.list_templates(["html"])}
    stylesheet, script = (
        files(__package__).joinpath("page", f"report.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    cards, replication = topic_cards(results), results.tables.get("replication")
    colours = path_colours(results.alignment)
    render = partial(
        templates["report.html"].render,
        **{name: getattr(results, name) for name in ("about", "settings", "choice", "tables", "models")},
        **{name: without_sample_ids(getattr(results, name), results) for name in ("notes", "warnings", "cautions")},
        results=results,
        fitted=results.ensemble is not None,
        one_k=len({model.k for model in results.models.values()}) == 1,
        examined=styled_model(results, None, None).name,
        set_aside=[f"{plural(n, kind)} ({reason})" for kind, reason, n in set_aside_counts(results).to_numpy()],
        cards=cards,
        by_model=by_model(results),
        path_colours=colours,
        sankeys={method: sankey(each, colours, replication) for method, each in results.alignments.items()},
        course=time_strips(results),
        index=search_index(results, cards),
        downloads=downloads(results),
        explanations=EXPLANATIONS,
        captions=CAPTIONS,
        check_captions=CHECK_CAPTIONS,
        poor_fit_rule=POOR_FIT_RULE,
        check_meanings=CHECKS,
        most_marker_samples=MOST_SAMPLES,
        min_subjects=MIN_UNITS,
        clear_below=Q_VALUE,
        most_card_characters=MOST_CARD_CHARACTERS,
        stylesheet=Markup(stylesheet),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return lambda figures: render(figures=inline_figures(figures))
