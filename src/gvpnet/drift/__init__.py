"""Tells whether new rows differ from reference rows, and where."""

from gvpnet.drift.findings import DriftResult, Finding
from gvpnet.drift.monitor import DriftMonitor
from gvpnet.drift.reference import Counts
from gvpnet.drift.stream import DriftStream

__all__ = ["Counts", "DriftMonitor", "DriftResult", "DriftStream", "Finding"]
