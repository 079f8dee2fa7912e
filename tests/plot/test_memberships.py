import topicbraid as tb


def test_memberships_show_the_prevalence_at_the_threshold(analysis, legible):
    texts = legible(tb.plot.memberships(analysis, threshold=0.25))
    above = (analysis.models[5].memberships > 0.25).sum()
    assert [text for text in texts if text.endswith("%)")] == [f"{n}  ({n / 384:.1%})" for n in above]
