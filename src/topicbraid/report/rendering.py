"""Fill the page's templates."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..counts.record import plural
from ..plot.colours import path_colours
from ..plot.styling import model_title, styled_model
from ..results import Results
from .attachments import inline_figures, packed_tables, search_index
from .cards import largest, topic_cards
from .explanations import CHECKS, EXPLANATIONS
from .formatting import breakable, fixed, listed, percent, ranges, significant, whole
from .sankey import sankey
from .timecourse import time_course

_environment = Environment(
    loader=PackageLoader(__package__, "page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = breakable, fixed, largest, listed, model_title, percent, plural, ranges, significant, whole
_environment.filters |= {function.__name__: function for function in _FILTERS}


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
    stylesheet, script = (
        files(__package__).joinpath("page", f"report.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    cards = topic_cards(results)
    return _environment.get_template("report.html").render(
        **{name: getattr(results, name) for name in ("about", "settings", "choice", "tables", "models")},
        results=results,
        examined=styled_model(results, None, None).name,
        set_aside=_set_aside(results),
        cards=cards,
        path_colours=path_colours(results.alignment),
        sankeys={method: sankey(alignment) for method, alignment in results.alignments.items()},
        course=time_course(results),
        index=search_index(results, cards),
        figures=inline_figures(figures),
        downloads=packed_tables(results),
        explanations=EXPLANATIONS,
        check_meanings=CHECKS,
        stylesheet=Markup(stylesheet),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _set_aside(results: Results) -> list[str]:
    """A phrase for each kind of thing that was left out, and each reason."""
    if "set_aside" not in results.tables:
        return []
    counts = results.tables["set_aside"].groupby(["kind", "reason"], sort=False, observed=True).size()
    return [f"{plural(n, kind)} ({reason})" for (kind, reason), n in counts.items()]
