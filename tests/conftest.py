import logging
import os

import pytest

# A developer's own model, database or Harnest settings must not reach a test.
for name in list(os.environ):
    if name.startswith(
        ("HARNEST_", "HARNESS_", "HEDERA_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "LANGSMITH_", "OTEL_")
    ):
        del os.environ[name]


@pytest.fixture(autouse=True)
def _log_levels_restored():
    """Code under test configures logging for its whole process, which later tests share."""
    levels = {logger: logger.level for logger in (logging.getLogger(), logging.getLogger("harnest"))}
    yield
    for logger, level in levels.items():
        logger.setLevel(level)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test would let a missing browser or database pass unnoticed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
