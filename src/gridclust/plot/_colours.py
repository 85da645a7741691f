"""The colours that the plots share."""

GREY = (0.8, 0.8, 0.8, 1.0)
