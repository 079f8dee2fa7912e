"""How to read each number of the report, and what it does not show."""

EXPLANATIONS = {
    "share": "Share is the topic’s mean membership over samples; it is not the fraction of samples that have it.",
    "labels": "A label comes from a topic’s leading features: it describes the topic, and does not identify it.",
    "numbered": "In a label, (#30) means the 30th feature of the counts; it tells apart features that share a name.",
    "search": (
        "Each is listed with the topic in which it weighs most, and dots in the diagram follow the first. "
        "#30 means the 30th feature of the counts."
    ),
    "replication": (
        "Replication, from 0 to 1, is how closely the topic comes back when two halves of the data are fitted apart, "
        "with a 95% interval; an artefact that runs through the whole study comes back too."
    ),
    "recurring": "A topic recurs if it comes back in both halves, also at a nearby K; its card gives its score.",
    "match": (
        "Similarity, at most 1, compares what sets the topic apart with what sets a given profile apart; it is "
        "evidence and not a name, as the right profile may not be among those given."
    ),
    "markers": (
        "A marker is clearly higher in this topic than in every other; its fold change is over the nearest. Fitted "
        "memberships exaggerate fold changes, so trust their order above their size."
    ),
    "course": "Height is the mean membership at or near each time, from 0 to 1; it hides the spread.",
    "within": (
        "An effect within subjects compares each subject with itself, so it can differ from the gap between the "
        "groups’ means."
    ),
    "omnibus": "The test for any difference uses square roots, and can be clear where no single effect is.",
    "hidden": "An effect that is not clear could still be as large as either end of its interval.",
    "top_features": (
        "A weight is the chance that a count from this topic is that feature; heavy features may be just as heavy in "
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
        "threshold."
    ),
    "prevalence_interval": "It takes K as right, and leaves out the chance in who was sampled.",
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
        "An effect is a difference in mean membership; it does not show a cause, and as "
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
    "paths_of_one_k": "A model has fewer paths than topics where two of its topics lead to one in the last model.",
    "batch_effects": (
        "Each number is a log₂ factor: +1 means that the feature is twice as frequent in this batch as the same "
        "mixture of topics gives in an average batch. Those that move the most counts come first."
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
        "Agreement, from 0 to 1, is how well the least reproducible topic comes back in two halves of the data at "
        "exactly that K; it does not show that the topics are biological."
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

# Each figure's heading, and what the figure's own caption leaves unsaid, in the order of the page.
_GROUPS = "A difference between groups does not show that the grouping caused it."
CAPTIONS = {
    "topics": ("What the topics are made of", EXPLANATIONS["top_features"]),
    "markers": ("Markers", "Features at the top right are clearly higher in this topic than in the nearest other."),
    "structure": (
        "Each sample’s mixture",
        "Memberships sum to 1 in each sample, so a wider band is a larger part of the mixture, and not a larger "
        "absolute amount.",
    ),
    "groups": ("By group", _GROUPS),
    "groups_2": ("By a second group", _GROUPS),
    "groups_3": ("By a third group", _GROUPS),
    "effects": ("The size of each effect", f"{EXPLANATIONS['associations']} {EXPLANATIONS['hidden']}"),
    "timeseries": ("Over time", "Memberships sum to 1, so a topic may rise only because another falls."),
    "transitions": (
        "From one visit to the next",
        "Each sample counts for its largest topic alone, so an even mixture can switch with little real change.",
    ),
    "embedding": (
        "Where each topic lies",
        "The coordinates came with the counts, and the fit did not use them. A UMAP or t-SNE made from the same counts "
        "is no independent evidence for a topic.",
    ),
    "memberships": ("In how many samples", EXPLANATIONS["prevalence"]),
    "prevalence_curve": (
        "Prevalence at each threshold",
        "A curve that falls early marks a widespread but faint topic.",
    ),
    "ranked_weights": ("How concentrated each topic is", EXPLANATIONS["concentration"]),
    "alignment": ("The alignment", "The diagram from the top of this page, as a figure for a paper."),
    "replication": ("Which topics recur", EXPLANATIONS["replication"]),
}
CHECK_CAPTIONS = {
    "check_distributions": (
        "The data over the model’s own counts",
        "Where the samples spread wider than counts drawn from the model, they vary in a way that the topics miss.",
    ),
    "checks_by_k": (
        "Would another K do better?",
        "A sharp fall shows a topic that the smaller model lacked. A slow one is usual, as real counts nearly always "
        "vary more than a topic model allows.",
    ),
}
