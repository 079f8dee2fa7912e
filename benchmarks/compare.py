"""Time topicbraid and its peers in one run, on one thread, and score each on held-out counts."""

import argparse
import statistics
import time
import warnings
from functools import cache

import pandas as pd
from peers import PEERS, NotRun, timed, topicmodels
from studies import MAIN, OTHERS, SHARED, load, show
from threadpoolctl import threadpool_limits

import topicbraid as tb
from topicbraid.counts import as_counts
from topicbraid.fitting.heldout import heldout_score, split_counts

K = 10
SEEDS = range(5)
PASS_CAPS = 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192


@cache
def split(name):
    return split_counts(as_counts(load(name)), 0)


@cache
def ours(name, k=K, **options):
    """CPU seconds, validation included, and the held-out score. No cap, as the peers and the score have none."""
    train, test = split(name)
    seconds, model = timed(tb.fit, train.matrix, k, threads=1, depth_cap=None, **options)
    return seconds, heldout_score(model, train, test)


def time_to_reach(name, score):
    """The quickest of ever longer fits that scores as well."""
    attempts = [{"restarts": 1, "max_passes": cap} for cap in PASS_CAPS] + [{"restarts": 1}, {}]
    return next((f"{result[0]:.3f}" for options in attempts if (result := ours(name, **options))[1] >= score), "never")


def against_peers(name, peers):
    rows, (train, test) = [], split(name)
    for label, options in ("topicbraid, one start", {"restarts": 1}), ("topicbraid, default", {}):
        seconds, scores = zip(*(ours(name, rng=seed, **options) for seed in SEEDS), strict=True)
        rows.append({"tool": label, "CPU s": statistics.median(seconds), "score": statistics.median(scores)})
    for peer in peers:
        try:
            seconds, model = PEERS[peer](train.matrix, K)
        except NotRun as reason:
            print(f"{peer} was not run on {name}: {reason}.")
            continue
        score, ratio = heldout_score(model, train, test), f"{seconds / rows[0]['CPU s']:.1f}x"
        reach = time_to_reach(name, score)
        rows.append({"tool": peer, "CPU s": seconds, "score": score, "over one start": ratio, "s to its score": reach})
    return [{"data": name} | row | {"CPU s": f"{row['CPU s']:.3f}", "score": f"{row['score']:.4f}"} for row in rows]


def against_recorded_scores():
    for row in pd.read_csv(SHARED / "reference/peers.tsv", sep="\t").itertuples():
        scores = [ours(row.data, row.k, rng=seed)[1] for seed in SEEDS]
        best = f"{row.best_score:.4f} ({row.best_peer})"
        yield {
            "data": row.data,
            "K": row.k,
            "best peer": best,
            "worst seed": f"{min(scores):.4f}",
            "best seed": f"{max(scores):.4f}",
        }


def whole_sweep(peers):
    vaginal = load("vaginal")

    def job(threads):
        start = time.perf_counter()
        seconds, _ = timed(lambda: tb.align(tb.sweep(vaginal, range(1, 11), threads=threads)))
        return seconds, time.perf_counter() - start

    job(1)
    (cpu, one), (_, two) = (map(statistics.median, zip(*(job(n) for _ in range(5)), strict=True)) for n in (1, 2))
    row = {
        "topicbraid, CPU s": f"{cpu:.2f}",
        "two threads, s": f"{two:.2f}",
        "two threads over one": f"{one / two:.2f}x",
    }
    if "topicmodels" in peers:
        try:
            # topicmodels refuses K=1.
            seconds, _ = topicmodels(vaginal.X, *range(2, 11))
            row |= {"topicmodels, CPU s": f"{seconds:.0f}", "ratio": f"{seconds / cpu:.0f}x"}
        except NotRun as reason:
            print(f"topicmodels was not run: {reason}.")
    return [row]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="*", default=MAIN + OTHERS, choices=MAIN + OTHERS)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument(
        "--parts", nargs="+", default=["peers", "scores", "sweep"], choices=["peers", "scores", "sweep"]
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tb.sweep(load("simulation"), [2, K])  # compile
    with threadpool_limits(1):
        if "peers" in options.parts:
            peers_for = {
                name: options.peers if name in MAIN else set(options.peers) & {"sklearn_lda"} for name in options.data
            }
            show(f"K={K}", [row for name, peers in peers_for.items() for row in against_peers(name, peers)])
        if "scores" in options.parts:
            show("Default fits against the best recorded peer", list(against_recorded_scores()))
        if "sweep" in options.parts:
            show("vaginal, K=1..10, with alignment", whole_sweep(options.peers))


if __name__ == "__main__":
    main()
