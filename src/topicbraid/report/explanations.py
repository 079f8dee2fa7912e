"""How to read each number of the report, and what it does not show."""

EXPLANATIONS = {
    "share": "Share is the topic’s mean membership over samples; it is not a fraction of the samples or of the reads.",
    "top_features": (
        "A weight is the chance that a read from this topic is that feature; heavy features may be just as heavy in "
        "other topics."
    ),
    "distinctive": (
        "Distinctive features are well above their weight in every other topic; a programme that two topics share "
        "will not appear."
    ),
    "concentration": (
        "Effective features is the number of equally weighted features that would be as concentrated as this topic; "
        "neither more nor fewer is better."
    ),
    "prevalence": (
        "Prevalence is the fraction of these samples whose membership is above the threshold; it changes with the "
        "threshold, and its interval holds only counting noise, not the chance in who was sampled."
    ),
    "intervals": (
        "A 90% interval shows how far counting noise could move a membership; it takes the model and K as right, so "
        "on real data the full uncertainty is larger."
    ),
    "stability": (
        "Stability is how closely other random starts on the same counts found this topic again; an artefact can be "
        "just as stable."
    ),
    "flags": (
        "A flag marks a pattern that often has a technical cause; it may still be biology, and a topic with no flag "
        "may still be technical."
    ),
    "enrichment": (
        "Enrichment counts the topic’s most elevated genes that are in a known set; genes move together, so it ranks "
        "sets as leads and does not show that the process is active."
    ),
    "associations": (
        "An effect is a difference in mean membership, tested over subjects; it does not show a cause, and as "
        "memberships sum to 1, a rise in one topic lowers the others."
    ),
    "checks": (
        "A check compares a statistic of the data with the same statistic of counts drawn from the model; a flag shows "
        "a way in which the model falls short, and no flag does not show that it is right."
    ),
    "samples": (
        "Deviance is how far a sample’s counts lie from its fitted mixture, judged against samples of like depth; a "
        "poor fit may be a rare kind of sample and not a faulty one."
    ),
    "product": "Ribbons (product alignment) join topics that are found in the same samples.",
    "transport": (
        "Ribbons (transport alignment) join topics that have like features; they look tidy even for noise, so trust "
        "the product alignment’s scores first."
    ),
    "paths": (
        "The number of paths tends to stop growing once added topics bring nothing new; it describes the models, and "
        "does not choose among them."
    ),
    "coherence": (
        "Coherence, from 0 to 1, is how fully a topic returns along its path in the other models; a technical artefact "
        "can return too."
    ),
    "refinement": (
        "Refinement, at most K, is high when the larger models keep a topic or split it cleanly, and low when they mix "
        "it with others; it grows with K, so compare it within a model."
    ),
    "agreement": (
        "Agreement, from 0 to 1, is how well the least reproducible topic comes back in two halves of the data; it "
        "does not show that the topics are biological."
    ),
    "q_value": "q is a p-value that allows for the number of tests; bold marks those below 0.05.",
    "likelihood": (
        "Held-out log-likelihood is how well a model predicts counts that it did not see; it keeps rising even on "
        "noise, so it does not choose K."
    ),
}

# What each built-in check measures. Any other check is the fraction of counts in a set of genes.
CHECKS = {
    "pearson": "how far the commonest features’ counts scatter around the fit",
    "leftover_structure": "the strength of the largest pattern that the topics leave out",
    "depth": "whether one distribution of sequencing depth suits all the samples",
}
