"""Memberships on an embedding or on a tissue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from .._errors import InputError, examples
from ..counts import is_anndata
from ..counts.embeddings import USUAL_BASES, basis_keys, embeddings
from ..labels import as_labels, positions
from ..results import Results
from . import canvas
from .canvas import write
from .colours import FRACTION_MAP, colour_scale
from .styling import Names, Source, styled_model

if TYPE_CHECKING:
    from anndata import AnnData

SIDE, GAP = 1.6, 0.15  # inches
MOST_DOTS = 20_000


def embedding(
    source: Source,
    coordinates: AnnData | pd.DataFrame | None = None,
    *,
    basis: str | None = None,
    k: int | str | None = None,
    names: Names = None,
) -> Figure:
    """Draw each topic's membership on existing coordinates, such as a UMAP or positions in a tissue.

    Above 20,000 samples, the plane is cut into small squares that show their samples' mean.

    Parameters
    ----------
    source : Analysis, Alignment, Ensemble or TopicModel
    coordinates : AnnData or DataFrame, optional
        Matched to the model by sample label. A DataFrame's first two columns are x and y. By default, the UMAP, spatial
        or t-SNE coordinates that an analysis found in its counts.
    basis : str, optional
        The key in ``obsm``, with or without "X_". By default the first of "umap", "spatial" and "tsne" that is there.
        With "spatial", y runs downwards, as in an image.
    k : int or str, optional
        The model's K or name. By default, the K that an analysis examined.
    names : dict, optional
        Display names by topic.

    Returns
    -------
    Figure
    """
    styled = styled_model(source, k, names)
    table, basis = _coordinates(source, coordinates, basis)
    places = {"wanted_by": "the model", "found_in": "the coordinates"}
    rows = positions(styled.model.memberships.index, as_labels(table.index, "sample"), "sample", **places)
    points = table.iloc[rows, :2].to_numpy(float, na_value=np.nan) * [1, -1 if "spatial" in basis.lower() else 1]
    placed = np.isfinite(points).all(axis=1)
    if not placed.any():
        raise InputError(f"No sample has a position in {basis}.")
    points, values = points[placed], styled.model.memberships.to_numpy()[placed]
    extent = np.maximum(np.ptp(points, axis=0), 0.3 * np.ptp(points, axis=0).max() or 1)
    points = (points - (points.min(axis=0) + points.max(axis=0)) / 2) / extent + 0.5
    width, height = SIDE * extent / extent.max()
    grid = _grid_means(points, values, extent / extent.max()) if len(points) > MOST_DOTS else None

    per_row = canvas.per_row(values.shape[1], 4 if values.shape[1] <= 16 else 6)
    titles = [canvas.wrapped(label, max(width, 1) - 0.15) for label in styled.labels()]
    above = canvas.tallest(titles) + 0.1
    with canvas.sheet() as figure:
        for topic, title in enumerate(titles):
            row, column = divmod(topic, per_row)
            ax = canvas.panel(figure, column * (max(width, 1) + GAP), row * (height + above + GAP), width, height)
            canvas.hide_axis(ax, "left", "bottom")
            shading: dict[str, Any] = {"cmap": FRACTION_MAP, "vmin": 0, "vmax": 1}
            if grid is None:
                size = np.clip(6000 / len(points), 0.5, 16)
                ax.scatter(points[:, 0], points[:, 1], size, values[:, topic], linewidths=0, rasterized=True, **shading)
            else:
                ax.imshow(
                    grid[topic], extent=(0, 1, 0, 1), origin="lower", aspect="auto", interpolation="none", **shading
                )
            ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
            write(ax, 0, 1, "■", ax.transAxes, (0, 0.04), va="bottom", color=styled.colours[topic])
            write(ax, 0, 1, title, ax.transAxes, (0.15, 0.04), va="bottom")
            if column == 0:
                first_below = ax
        colour_scale(figure.axes[0], ScalarMappable(Normalize(0, 1), FRACTION_MAP), "Membership", above + 0.25)
        text = f"{len(points):,} samples on {basis}."
        if grid is not None:
            text += " Each small square is a mean of samples."
        canvas.caption(first_below, text, 0.1, per_row * width)
    return figure


def _coordinates(source: Source, given: AnnData | pd.DataFrame | None, basis: str | None) -> tuple[pd.DataFrame, str]:
    if is_anndata(given):
        if not (found := embeddings(given.obsm, given.obs_names, basis)):
            wanted = USUAL_BASES if basis is None else [basis]
            raise InputError(
                f"obsm has no {examples(wanted)}. Name one of its keys with basis=: {examples(given.obsm, 20)}."
            )
        basis, table = next(iter(found.items()))
    elif given is None and isinstance(source, Results) and (keys := basis_keys(source.embeddings, basis)):
        basis, table = keys[0], source.embeddings[keys[0]]
    elif isinstance(given, pd.DataFrame):
        table, basis = given, basis or "the given coordinates"
    else:
        raise InputError(
            "coordinates must be an AnnData, or a DataFrame indexed by sample, so that labels can be matched."
        )
    if table.shape[1] < 2 or not all(map(pd.api.types.is_numeric_dtype, table.dtypes.iloc[:2])):
        raise InputError(f"The first two columns of {basis} must be numbers.")
    return table, canvas.shown(basis)


def _grid_means(points: np.ndarray, values: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Each topic's mean in each square, or NaN where there is no sample."""
    columns, rows = (shape * np.clip(np.sqrt(len(points)) / 1.5, 100, 280)).astype(int)
    x, y = np.clip(points * [columns, rows], 0, [columns - 1, rows - 1]).astype(int).T
    square = y * columns + x
    counts = np.bincount(square, minlength=rows * columns)
    sums = np.array([np.bincount(square, topic, rows * columns) for topic in values.T])
    return (sums / np.where(counts, counts, np.nan)).reshape(-1, rows, columns)
