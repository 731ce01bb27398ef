"""The peer of `tasks.py`: the same empty task on DBOS alone, with the same slots and the same kind of store.

python benchmarks/tasks_dbos.py DATABASE_URL COUNT...    the seconds until each count of tasks has ended
"""

import asyncio
import sys
import time

from dbos import DBOS

from harnest.domain.conversation.tasks.worker import QUEUE_SLOTS

POLL_SECONDS = 0.01
"""DBOS's default is a second, which would leave its slots idle."""


@DBOS.step()
async def work() -> None:
    pass


@DBOS.workflow()
async def job() -> None:
    await work()


async def seconds(count: int) -> float:
    began = time.perf_counter()
    for handle in [await DBOS.enqueue_workflow_async("jobs", job) for _ in range(count)]:
        await handle.get_result(polling_interval_sec=POLL_SECONDS)
    return time.perf_counter() - began


if __name__ == "__main__":
    DBOS(config={"name": "peer", "system_database_url": sys.argv[1], "log_level": "ERROR"})
    DBOS.launch()
    DBOS.register_queue("jobs", worker_concurrency=QUEUE_SLOTS, polling_interval_sec=POLL_SECONDS)
    with asyncio.Runner() as runner:
        for count in sys.argv[2:]:
            print(runner.run(seconds(int(count))))
    DBOS.destroy()
