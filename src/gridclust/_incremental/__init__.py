"""The incremental engine, for streams and partial_fit."""
