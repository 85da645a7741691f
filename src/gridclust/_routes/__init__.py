"""The ways to find neighbours, and the choice between them."""
