"""The command line: parse the arguments, call the library, print."""

import atexit
import gc
import os
import sys
from typing import Literal

from cyclopts import App, CycloptsError, Parameter

from .. import __version__

COMMANDS = {
    "run": "Fit, align and examine topics, and write a report. The same command resumes a run that was stopped.",
    "demo": "Do a run on a simulated study of gut bacteria.",
    "inspect": "Show what is understood of a count table: its shape, total and first labels.",
    "report": "Draw a finished run again, with your names for its topics. Nothing is refitted.",
    "project": "Find new samples' memberships under a saved model.",
    "align": "Align models from other tools, and write a report.",
}

app = App(
    name="topicbraid",
    help="How many topics are in a count table, and what does each one mean?\n\nStart with: topicbraid demo",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), json_list=False),  # a name may start with a bracket
)
# By name, so that --help imports none of them.
for position, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"{__name__}.commands:{name}", name=name, help=summary, sort_key=position)


@app.command(sort_key=len(COMMANDS))
def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that gives this shell tab completion."""
    sys.stdout.write(app.generate_completion(shell=shell))


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # this process is the command's own
        # Imports make a million lasting objects, which the collector would scan again and again, and once more at exit.
        gc.set_threshold(200_000, 50, 50)
        atexit.register(gc.freeze)
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:  # already printed
        raise SystemExit(2) from None
    except BrokenPipeError:  # a reader such as head has seen enough, and the flush at exit must not fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
