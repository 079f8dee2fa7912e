"""How often the comparisons of groups are right where the truth is known, and what they cost. For docs/groups.md.

python benchmarks/groups.py [associations] [omnibus] [timings] [--studies N]
"""

import time

import numpy as np
import pandas as pd
from parts import run_parts
from scipy.special import softmax
from studies import load, show

import topicbraid as tb

GROUP_SIZES = [4, 9, 15, 49, 60]


def model_of(logits, **columns):
    samples = pd.DataFrame(columns)
    return tb.TopicModel(softmax(logits, axis=1), samples=samples.set_axis(samples.index.map(str)))


def two_groups(rng, sizes, treated, effect, spread):
    """Memberships that subjects share in part. ``treated`` subjects are treated, or, if None, half of each one's."""
    subject = np.repeat(np.arange(len(sizes)), sizes)
    treatment = rng.random(len(subject)) < 0.5 if treated is None else subject < treated
    logits = spread * (rng.normal(size=(len(sizes), 5))[subject] + 0.5 * rng.normal(size=(len(subject), 5)))
    # Subjects respond differently, by nothing on average.
    logits += (treatment - 0.5)[:, None] * 0.5 * rng.normal(size=(len(sizes), 5))[subject]
    logits[:, 0] += effect * treatment
    return model_of(logits, subject=subject, group=treatment)


def five_groups(rng, effect, confounding=None, visits=None):
    """Skewed memberships. The effect is on the group of 9, and a confounder is higher in the small groups."""
    group = np.repeat(np.arange(5), GROUP_SIZES)
    sizes = rng.integers(1, 10, len(group)) if visits is None else np.array(visits)[group]
    subject = np.repeat(np.arange(len(group)), sizes)
    confounder = rng.normal(size=len(group)) + (group < 2)
    confounder = (confounder > 0.5).astype(float) if confounding == "levels" else confounder
    logits = 2 * rng.normal(size=(len(group), 4)) - np.arange(4)
    logits[:, 3] += effect * (group == 1) + (2 * confounder if confounding else 0)
    logits = logits[subject] + 1.5 * rng.normal(size=(len(subject), 4))
    return model_of(logits, subject=subject, group=group[subject], confounder=confounder[subject])


def associations(studies):
    by_subject = {"subject": "subject"}
    cases = {
        "20 subjects of 15 samples, 10 treated": ([15] * 20, 10, 1, by_subject),
        "The same, wrongly declared independent": ([15] * 20, 10, 1, {"independent": True}),
        "20 subjects of 2 to 60 samples, 10 treated": ([2, 5, 15, 60] * 5, 10, 1, by_subject),
        "20 subjects, 3 treated, nearly pure samples": ([15] * 20, 3, 4, by_subject),
        "6 subjects, 3 treated": ([15] * 6, 3, 1, by_subject),
        "20 subjects, treatment within subjects": ([15] * 20, None, 1, by_subject),
        "5 subjects, treatment within subjects": ([15] * 5, None, 1, by_subject),
    }
    rng, rows = np.random.default_rng(0), []
    for name, (sizes, treated, spread, options) in cases.items():
        models = ((two_groups(rng, sizes, treated, effect, spread) for _ in range(studies // 2)) for effect in (0, 2))
        null, real = (
            np.array([tb.associate(m, "group", **options)["p_value"] for m in each]) < 0.05 for each in models
        )
        rows.append(
            {"Design": name, "No effect": f"{null.mean():.1%}", "Odds raised 7-fold": f"{real[:, 0].mean():.1%}"}
        )
    show("associate: p < 0.05", rows)


def omnibus(studies):
    cases = {
        "Groups of 4, 9, 15, 49 and 60 subjects": (five_groups, {}, ()),
        "The same, adjusted for a confounder of two levels": (five_groups, {"confounding": "levels"}, "confounder"),
        "The same, adjusted for a numeric confounder": (five_groups, {"confounding": "slope"}, "confounder"),
        "The same, with one visit in the small groups and 8 in the large": (
            five_groups,
            {"visits": [1, 1, 1, 8, 8]},
            (),
        ),
        "20 subjects, treatment within subjects": (two_groups, {"sizes": [15] * 20, "treated": None, "spread": 1}, ()),
    }
    rng, rows = np.random.default_rng(0), []
    for name, (make, settings, adjust) in cases.items():
        options = {"subject": "subject", "adjust": adjust, "permutations": 199}
        null, real = (
            np.array(
                [
                    tb.omnibus(make(rng, effect=effect, **settings), "group", **options, rng=n)["p_value"]
                    for n in range(count)
                ]
            )
            <= 0.05
            for effect, count in ((0, studies), (3, studies // 5))
        )
        rates = {
            "No effect: all": null[:, 0].mean(),
            "Worst topic": null[:, 1:].mean(axis=0).max(),
            "Odds raised 20-fold": real[:, 1 if make is two_groups else 4].mean(),
        }
        rows.append({"Design": name} | {column: f"{rate:.1%}" for column, rate in rates.items()})
    show("omnibus: p ≤ 0.05", rows)


def timings(studies):
    def seconds(function, *arguments, **options):
        function(*arguments, **options)
        start = time.perf_counter()
        function(*arguments, **options)
        return f"{time.perf_counter() - start:.2f}"

    rng, rows = np.random.default_rng(0), []
    for n_groups, n_adjusted in (20, 20), (200, 20), (20, 200), (200, 200):
        columns = {"group": n_groups, "site": n_adjusted, "subject": 200}
        model = model_of(
            rng.normal(size=(4000, 5)), **{c: rng.integers(n, size=4000).astype(str) for c, n in columns.items()}
        )
        designs = {"independent": {"independent": True}, "crossed with 200 subjects": {"subject": "subject"}}
        rows.append(
            {"Group × adjusted levels": f"{n_groups} × {n_adjusted}"}
            | {name: seconds(tb.associate, model, "group", adjust="site", **design) for name, design in designs.items()}
        )
    show("associate on 4,000 samples, seconds", rows)
    model = tb.fit(load("halfvarson"), 4)
    print(f"\nomnibus on halfvarson, K=4: {seconds(tb.omnibus, model, 'diagnosis', subject='subject')} s")


if __name__ == "__main__":
    run_parts(__doc__, [associations, omnibus, timings], "--studies", 1000)
