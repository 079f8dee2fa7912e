"""The commands. Their docstrings give ``--help`` its options, and their bodies import the library when they run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from .._errors import InputError
from .options import (
    FITTING,
    WRITING,
    Aligning,
    Design,
    Diagnosing,
    Filtering,
    Fitting,
    Messages,
    Reading,
    Writing,
    parse_ks,
)
from .terminal import ANALYSING, DRAWING, plain_console, session

if TYPE_CHECKING:
    from ..counts.study import Study

Folder = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder for the results.")]
_KS_HELP = "Numbers of topics: 1-10, 2,4,8, or 10-50:5 for every fifth."
Ks = Annotated[str | None, Parameter(name=["--ks", "-k"], help=_KS_HELP)]
Files = Annotated[list[Path], Parameter(help="A count table in any format, or one file for each sample or library.")]


def run(
    counts: Files,
    /,
    *,
    output: Folder,
    ks: Annotated[Ks, Parameter(help=f"{_KS_HELP} By default 1-10, and up to 30 if the data need more.")] = None,
    reading: Reading = Reading(),
    filtering: Filtering = Filtering(),
    design: Design = Design(),
    fitting: Fitting = Fitting(),
    scheduler: Annotated[str | None, Parameter(group=FITTING)] = None,
    aligning: Aligning = Aligning(),
    diagnosing: Diagnosing = Diagnosing(),
    writing: Writing = Writing(),
    title: Annotated[str | None, Parameter(group=WRITING)] = None,
    annotate: Annotated[bool, Parameter(group=WRITING)] = False,
    annotate_key: Annotated[str, Parameter(group=WRITING)] = "topics",
    messages: Messages = Messages(),
) -> None:
    """
    Parameters
    ----------
    scheduler
        The address of a Dask scheduler whose workers do the fits.
    title
        The report's heading. By default, the file's name.
    annotate
        Also write annotated.h5ad: a copy of the input that holds the model examined.
    annotate_key
        The name under which the copy holds it.
    """
    with session(messages, fitting.threads, ANALYSING):
        sizes = None if ks is None else parse_ks(ks)
        options = design.keywords() | fitting.keywords() | vars(aligning) | vars(diagnosing)
        options |= {"names": writing.names, "title": title or _title(counts)}
        from ..analysis import analyze
        from ..analysis.folder import OutputFolder, input_keys
        from ..analysis.output_files import ANNOTATED_FILE
        from ..analysis.progress import KeptWarnings, stage
        from ..filtering import filter_study
        from ..io.models.model_tables import read_model_table

        reserved = [ANNOTATED_FILE] if annotate else []
        folder = OutputFolder.at(output, writing.overwrite, input_keys(diagnosing.ambient), reserved)
        with KeptWarnings(at_once=True), _dask_client(scheduler) as client:
            with stage("Reading"):
                study = kept = _read(counts, reading, fitting.threads)
                if filtering != Filtering():
                    kept = filter_study(study, **filtering.keywords())
                options["ambient"] = diagnosing.ambient and read_model_table(diagnosing.ambient)
                copy = None
                if annotate:
                    from ..analysis.annotated import AnnotatedCopy

                    study = _at_rank(study, filtering) if filtering.rank else study
                    copy = AnnotatedCopy(study.to_anndata(), counts, annotate_key, fitting.correct)
            analysis = analyze(kept, sizes, output=folder, client=client, **options)
            if copy:
                copy.add_to(folder, analysis, fitting.threads)
    _finish(analysis, output, messages)


def demo(
    *,
    output: Folder = Path("demo"),
    ks: Ks = "1-8",
    fitting: Fitting = Fitting(),
    aligning: Aligning = Aligning(),
    writing: Writing = Writing(),
    messages: Messages = Messages(),
) -> None:
    with session(messages, fitting.threads, ANALYSING):
        sizes = None if ks is None else parse_ks(ks)
        from ..analysis import analyze
        from ..simulate import demo_study

        analysis = analyze(
            demo_study(),
            sizes,
            subject="subject",
            time="day",
            groups=["treatment", "diet"],
            title="A simulated study of gut bacteria",
            output=output,
            **fitting.keywords() | vars(aligning) | vars(writing),
        )
    _finish(analysis, output, messages)


def inspect(counts: Files, /, *, reading: Reading = Reading(), messages: Messages = Messages()) -> None:
    with session(messages):
        from ..io.inspection import describe

        lines = describe(_read(counts, reading, None))
    plain_console().print("\n".join(lines))


def report(folder: Path, /, *, writing: Writing = Writing(), messages: Messages = Messages()) -> None:
    """
    Parameters
    ----------
    folder
        The folder of the run.
    """
    with session(messages, helped=DRAWING):
        from ..analysis.analysis import redraw
        from ..analysis.folder import OutputFolder

        redraw(OutputFolder.at(folder, writing.overwrite), writing.names)
    _finish(None, folder, messages)


def project(
    folder: Path,
    counts: Files,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    k: Annotated[int | None, Parameter(name="-k")] = None,
    rank: str | None = None,
    correct: list[str] | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    reading: Reading = Reading(),
    messages: Messages = Messages(),
) -> None:
    """
    Parameters
    ----------
    folder
        The folder of a run, a saved ensemble, or a table of profiles.
    output
        The file for the table of memberships. By default, it is printed.
    k
        Which model to use. By default, the one that the run examined.
    rank
        Sum the features to this taxonomic rank first, as for a run with --rank.
    correct
        For a corrected model, the metadata columns of batches. By default, those of the same names as in the fit.
    overwrite
        Replace the file if it exists.
    threads
        By default, every core.
    """
    with session(messages, threads):
        from .. import fitting
        from ..analysis.folder import check_target, input_keys
        from ..analysis.saved_models import run_files, saved_model
        from ..filtering import filter_study
        from ..storage.atomic import replacing
        from ..storage.tsv import matrix_pieces, write_pieces

        study = _read(counts, reading, threads)
        if output is not None:
            check_target(output, overwrite, study.record.inputs + input_keys(run_files(folder)))
        found = (filter_study(study, rank=rank) if rank else study).counts
        model = saved_model(folder, k, found.features, "Name one that it holds once, with -k.")
        table = fitting.project(model, found, correct=correct, threads=threads)
        if output is not None:
            with replacing(output) as draft:
                write_pieces(draft, matrix_pieces(table, "sample"))
    if output is None:
        sys.stdout.writelines(matrix_pieces(table, "sample"))
    if not messages.quiet:
        lost = f"{table.attrs['unused_share']:.1%} of the counts are in features that the model lacks"
        plain_console(stderr=output is None).print(
            f"Projected {len(table):,} sample(s) onto K={table.shape[1]}; {lost}."
            + ("" if output is None else f"\nMemberships: {output}")
        )


def align(
    files: list[Path],
    /,
    *,
    output: Folder,
    aligning: Aligning = Aligning(),
    writing: Writing = Writing(),
    title: Annotated[str, Parameter(group=WRITING)] = "Aligned topic models",
    threads: int | None = None,
    messages: Messages = Messages(),
) -> None:
    """
    Parameters
    ----------
    files
        Tables of memberships and topics from fastTopics, topicmodels, cNMF or ADMIXTURE, or folders of them.
    title
        The report's heading.
    threads
        By default, every core.
    """
    with session(messages, threads, helped=DRAWING):
        from ..analysis import analyze_models
        from ..analysis.folder import input_keys
        from ..analysis.progress import KeptWarnings
        from ..analysis.saved_models import run_files
        from ..io.models.read_models import read_models

        with KeptWarnings(at_once=True):
            models = read_models(files)
            analysis = analyze_models(models, title=title, threads=threads, **vars(aligning))
            analysis.notes, analysis.inputs = models.notes, input_keys(models.used, *map(run_files, files))
            if writing.names:
                analysis.name_topics(writing.names)
            analysis.write(output, overwrite=writing.overwrite)
    _finish(analysis, output, messages)


def _read(paths: list[Path], reading: Reading, threads: int | None) -> "Study":
    from ..io.read import read_study

    options: dict[str, Any] = vars(reading) | {"backed": "auto" if reading.backed is None else reading.backed}
    return read_study(paths, threads, **options)


def _at_rank(study: "Study", filtering: Filtering) -> "Study":
    """Every sample, with its features dropped and summed as the model's were."""
    from ..filtering import filter_study

    steps = ("keep_features", "drop_features", "drop_sets", "rank")
    return filter_study(study, **{name: value for name, value in filtering.keywords().items() if name in steps})


def _title(paths: list[Path]) -> str:
    return paths[0].resolve().name + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


@contextmanager
def _dask_client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check its address.") from None
    with client:
        yield client


def _finish(analysis: Any, folder: Path, messages: Messages) -> None:
    from .answer import print_answer, print_places

    if not messages.quiet:
        if analysis is not None:
            print_answer(analysis)
        print_places(folder)
