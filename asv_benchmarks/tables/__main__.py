import argparse
import platform
from importlib import import_module

from ..benchmarks.workloads import NoData

TABLES = {
    "batch": [
        *["peers", "fast_peers", "track_peers", "other_sizes", "many_columns"],
        *["tracks", "routes", "variants", "hard", "memory"],
    ],
    "earlier": [
        *["gain_fit", "gain_tracks", "gain_hard", "gain_predict"],
        *["gain_stream", "gain_stream_calls", "gain_paper", "gain_partial_fit", "gain_dask", "gain_template"],
    ],
    "off_grid": ["route_choice", "route_cliffs", "bits", "near_duplicates", "unit_times"],
    "streams": ["paper", "small_moves", "large_window", "growing", "calming", "flat_memory", "cliffs"],
    "template": ["agreement", "template_counting", "against_clique", "feed"],
    "scale": ["in_memory", "held", "dask_keywords", "parquet", "two_billion"],
    "results": ["outlines", "plots", "timeline"],
    "eps": ["choosing_eps"],
    "keywords": ["keywords", "keyword_columns", "keyword_routes", "keyword_cliffs", "keyword_memory", "periodic"],
    "metrics": ["scaled", "scaled_calls"],
    "calls": ["every_call"],
    "hdbscan": ["hdbscan", "hdbscan_scale"],
    "hdbscan_calls": ["hdbscan_calls"],
    "inputs": ["small_tables"],
}

if __name__ == "__main__":
    modules = {name: module for module, names in TABLES.items() for name in names}
    parser = argparse.ArgumentParser(description="Print benchmark tables in Markdown.")
    parser.add_argument("names", nargs="+", choices=list(modules))
    for name in parser.parse_args().names:
        print(f"\n{name} ({platform.machine()})\n", flush=True)
        try:
            getattr(import_module(f".{modules[name]}", __package__), name)()
        except NoData as error:
            print(f"skipped: {error}")
