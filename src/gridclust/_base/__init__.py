"""What every layer uses: array types, threads, pickling and optional packages."""
