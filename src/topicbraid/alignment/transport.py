"""Solve small optimal transport problems, exactly or with entropic regularisation."""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import log_softmax, softmax

from .._errors import warn
from .._parallel import stop_if_cancelled

Problem: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]  # the costs, and positive row and column margins

_BATCH_SIZE = 2000  # variables solved together, because starting HiGHS takes longer than solving a small problem
_SCALE = 1e4  # HiGHS's tolerances are absolute (1e-7), so magnify small masses and small differences in cost
_MARGIN_ERROR = 1e-9  # relative
_MAX_STEPS = 500


def exact_plans(problems: list[Problem]) -> list[np.ndarray]:
    """The plan of least cost for each problem."""
    batches: dict[int, list[Problem]] = {}
    for problem, end in zip(problems, np.cumsum([cost.size for cost, _, _ in problems]), strict=True):
        batches.setdefault(end // _BATCH_SIZE, []).append(problem)
    return [plan for batch in batches.values() for plan in _solve_together(batch)]


def _solve_together(problems: list[Problem]) -> list[np.ndarray]:
    """Independent problems as the blocks of one linear programme."""
    stop_if_cancelled()
    costs = [cost for cost, _, _ in problems]
    margins = np.concatenate([margin for _, *both in problems for margin in both])
    starts = np.cumsum([0, *(sum(cost.shape) for cost in costs)])
    # Each cell of a plan appears in two constraints: its row's sum and its column's sum.
    cells = [np.argwhere(np.ones(cost.shape)) + np.array([0, len(cost)]) for cost in costs]
    constraints = np.concatenate([cell + start for cell, start in zip(cells, starts[:-1], strict=True)]).ravel()
    matrix = sparse.csc_array((np.ones(len(constraints)), constraints, np.arange(0, len(constraints) + 1, 2)))
    result = linprog(
        _SCALE * np.concatenate([cost.ravel() for cost in costs]),
        A_eq=matrix,
        b_eq=_SCALE * margins,
        method="highs-ds",
        options={"presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"HiGHS could not solve the transport problem: {result.message}")
    plans = np.split(np.maximum(result.x, 0) / _SCALE, np.cumsum([cost.size for cost in costs])[:-1])
    return [plan.reshape(cost.shape) for plan, cost in zip(plans, costs, strict=True)]


def entropic_plan(cost: np.ndarray, rows: np.ndarray, columns: np.ndarray, reg: float) -> np.ndarray:
    """The plan that minimises ⟨cost, plan⟩ − reg · entropy(plan).

    Sinkhorn's iteration alone needs millions of steps at small ``reg``. So each of its steps is followed by one of
    Newton's, and ``reg`` is lowered in stages, each starting from the last one's potential.
    """
    potential = np.zeros(len(columns))
    for stage in reg * 4.0 ** np.arange(max(0, np.log(1 / reg) // np.log(4)), -1, -1):
        potential = stage * _balance(-cost / stage, rows, columns, potential / stage)
    return rows[:, None] * softmax((potential - cost) / reg, axis=1)


def _balance(log_kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Solve for the columns' log scale factors, so that the plan has the right row and column sums."""
    stop_if_cancelled()
    for _ in range(_MAX_STEPS):
        log_plan = np.log(rows)[:, None] + log_softmax(log_kernel + scaling, axis=1)
        scaling = scaling + np.log(columns) - np.logaddexp.reduce(log_plan, axis=0)
        conditional = softmax(log_kernel + scaling, axis=1)
        reached = rows @ conditional
        gradient = columns - reached
        if (np.abs(gradient) <= _MARGIN_ERROR * columns + 1e-15).all():
            return scaling
        hessian = np.diag(reached * (1 + 1e-12)) - conditional.T @ (rows[:, None] * conditional)
        step = np.linalg.solve(hessian, gradient)
        step *= min(1, 8 / max(np.ptp(step), 1))
        step -= columns @ step
        # Backtracking line search on the dual objective. log1p keeps its change accurate near the optimum.
        for _ in range(30):
            if rows @ np.log1p(conditional @ np.expm1(step)) <= 0:
                scaling = scaling + step
                break
            step /= 2
    warn(f"An entropic transport plan misses its margins by {np.abs(gradient).max():.1g}. Raise reg, or set it to 0.")
    return scaling
