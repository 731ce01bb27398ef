"""Forgetting jobs that ended long ago."""

from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOSClient

from harnest.domain.conversation.tasks.layout import JOB

KEPT_FOR = timedelta(days=30)
BATCH = 500
ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def forget_old_jobs(client: DBOSClient) -> bool:
    """One batch of each kind. Returns whether there may be more."""
    kinds: list[dict[str, Any]] = [{"name": JOB}]
    for schedule in client.list_schedules():
        # Catching up starts at the last tick fired, so later ones need their records, or would run again.
        if last_fired := schedule["last_fired_at"]:
            kinds.append({"schedule_name": schedule["schedule_name"], "end_time": last_fired})
    before, more = (datetime.now(UTC) - KEPT_FOR).isoformat(), False
    for kind in kinds:
        old = client.list_workflows(
            status=ENDED, completed_before=before, limit=BATCH, load_input=False, load_output=False, **kind
        )
        if old:
            client.delete_workflows([workflow.workflow_id for workflow in old])
        more |= len(old) == BATCH
    return more
