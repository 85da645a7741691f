"""The tables in docs/performance.md. Run them with `python -m asv_benchmarks.tables NAME`."""
