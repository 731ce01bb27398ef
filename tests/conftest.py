import os
import signal
import tempfile

import pytest

# A developer's own model, database or Harnest settings must not reach a test.
for name in list(os.environ):
    if name.startswith(
        ("HARNEST_", "HARNESS_", "HEDERA_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "LANGSMITH_", "OTEL_")
    ):
        del os.environ[name]


# A background job ignores SIGINT, and would pass that on to the commands whose Ctrl-C is under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Warm processes keep their sockets here, and each ends once its socket has gone."""
    folder = tempfile.TemporaryDirectory(prefix="warm-")
    os.environ["XDG_RUNTIME_DIR"] = folder.name
    config.add_cleanup(folder.cleanup)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test would let a missing browser or database pass unnoticed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
