"""The 3×3 template filter."""
