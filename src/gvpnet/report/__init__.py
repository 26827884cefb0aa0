"""Self-contained HTML pages about a model, or about a drift check."""

from gvpnet.report.drift_page import drift_report
from gvpnet.report.model_page import model_report
from gvpnet.report.page import Report

__all__ = ["Report", "drift_report", "model_report"]
