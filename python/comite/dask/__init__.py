"""The committee on Dask collections, for data that exceeds one process's memory.

It needs the `dask` extra: `pip install "comite[dask]"`.
"""

from ._estimator import DaskCommitteeClassifier

__all__ = ["DaskCommitteeClassifier"]
