import topicbraid as tb


def test_memberships_show_the_prevalence_at_the_threshold(analysis, legible):
    texts = legible(tb.plot.memberships(analysis, threshold=0.25))
    above = (analysis.models[5].memberships > 0.25).sum()
    assert [text for text in texts if text.endswith("%)")] == [f"{n}  ({n / 384:.1%})" for n in above]


def test_each_combination_of_groups_has_its_own_prevalence(analysis, legible):
    model = analysis.models[2]
    texts = legible(tb.plot.memberships(model, by=["diet", "treatment"]))
    by = [model.samples["diet"], model.samples["treatment"]]
    expected = (model.memberships > 0.1).groupby(by, observed=True).mean().T.to_numpy().ravel()
    assert [text for text in texts if text.endswith("%")] == [f"{fraction:.0%}" for fraction in expected]
