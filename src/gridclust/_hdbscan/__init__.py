"""HDBSCAN: rows -> spanning tree -> dendrogram -> condensed tree -> selected clusters -> labels."""
