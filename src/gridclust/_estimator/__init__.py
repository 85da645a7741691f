"""What the in-memory estimators share."""
