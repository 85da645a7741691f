"""What each metric makes of a table. `metrics.geometry_of` gives the object; `base.Geometry` says what it answers."""
