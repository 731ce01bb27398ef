"""The names under which an agent's jobs are stored. Its queue writes them, and they outlast its last task."""

from collections.abc import Mapping
from typing import Any

from harnest.domain.authoring.tasks.ports import Status

FILE = "tasks.db"
JOB = "job"
SCHEDULE_TABLE = "harnest_user_schedules"
SCHEMA_SUFFIX = "_harnest_tasks"
MAX_IDENTIFIER_BYTES = 63
STATUSES: dict[str, Status] = {
    "DELAYED": "queued",
    "ENQUEUED": "queued",
    "PENDING": "running",
    "SUCCESS": "succeeded",
    "CANCELLED": "cancelled",
}


def application_name(agent: str) -> str:
    return f"harnest-{agent}"


def schema_beside(current: str | None) -> str:
    """Deployments that a search_path keeps apart stay apart, and these tables meet nobody else's."""
    return (current or "public")[: MAX_IDENTIFIER_BYTES - len(SCHEMA_SUFFIX)] + SCHEMA_SUFFIX


def job_json(id: str, status: str, job: Mapping[str, Any], result: Any) -> dict[str, Any]:
    """Describe a stored job for a user's export."""
    return {
        "id": id,
        "task": job["task"],
        "status": STATUSES.get(status, "failed"),
        "sessionId": job["session_id"],
        "arguments": job["arguments"],
        "metadata": job["metadata"],
        "result": result,
    }
