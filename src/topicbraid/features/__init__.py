"""What is known of features: taxonomy, display names, technical gene sets, and matching by label."""
