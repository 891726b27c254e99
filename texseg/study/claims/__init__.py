"""From the committed scores to a verdict on each claim of the two papers."""
