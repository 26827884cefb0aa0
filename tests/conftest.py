import os

import pytest
from hypothesis import settings

# No deadline, because the first call of a kernel compiles it.
settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


def forbid_missing(report):
    """With GVPNET_NO_SKIPS=1, fail a skip whose reason starts with "missing:"."""
    if os.environ.get("GVPNET_NO_SKIPS") == "1" and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if report.skipped and reason.startswith("missing:"):
            report.outcome = "failed"
            report.longrepr = f"GVPNET_NO_SKIPS=1 forbids this skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_missing((yield))
