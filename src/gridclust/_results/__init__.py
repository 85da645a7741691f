"""From labels to answers: summaries, outlines and the choice of eps."""
