"""scikit-learn's DBSCAN labels, many times faster: in memory, live, and on Dask."""

from . import datasets, plot
from ._dbscan.estimator import DBSCAN, dbscan
from ._hdbscan.estimator import HDBSCAN
from ._results.eps.distances import k_distances
from ._results.eps.profile import eps_profile
from ._results.eps.suggestion import suggest_eps
from ._results.geojson import to_geodataframe, to_geojson
from ._results.outlines import outlines
from ._results.summary import summarize
from ._stream.events import Event
from ._stream.stream import ClusterStream
from ._template.estimator import TemplateDBSCAN

__version__ = "0.2.0"
__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "ClusterStream",
    "Event",
    "TemplateDBSCAN",
    "datasets",
    "dbscan",
    "eps_profile",
    "k_distances",
    "outlines",
    "plot",
    "suggest_eps",
    "summarize",
    "to_geodataframe",
    "to_geojson",
]

# Pickles name a class by its module, so they get the public one.
DBSCAN.__module__ = HDBSCAN.__module__ = ClusterStream.__module__ = Event.__module__ = TemplateDBSCAN.__module__ = (
    __name__
)
