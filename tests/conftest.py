import os
import signal

import pytest

# A developer's own model, database or Harnest settings must not reach a test.
for name in list(os.environ):
    if name.startswith(
        ("HARNEST_", "HARNESS_", "HEDERA_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "LANGSMITH_", "OTEL_")
    ):
        del os.environ[name]


# A background job ignores SIGINT, and would pass that on to the commands whose Ctrl-C is under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test would let a missing browser or database pass unnoticed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
