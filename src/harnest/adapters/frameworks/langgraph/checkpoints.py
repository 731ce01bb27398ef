"""A checkpointer that writes into the JSON that the turn stores with the session."""

import base64
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)


class SessionCheckpointer(BaseCheckpointSaver[int]):
    def __init__(self, saved: dict[str, Any]) -> None:
        """`saved` maps each namespace to its checkpoints by id."""
        super().__init__()
        self._saved = saved

    def forget_history(self) -> None:
        """Keep only what the next turn starts from."""
        for checkpoints in self._saved.values():
            for outdated in sorted(checkpoints)[:-1]:
                del checkpoints[outdated]
        for one_call in [namespace for namespace in self._saved if ":" in namespace]:
            del self._saved[one_call]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        checkpoints = {
            key: entry for key, entry in self._checkpoints(config).items() if "checkpoint" in entry
        }
        checkpoint_id = config["configurable"].get("checkpoint_id") or max(checkpoints, default=None)
        if (entry := checkpoints.get(checkpoint_id)) is None:
            return None
        return CheckpointTuple(
            config=_at(config, checkpoint_id),
            checkpoint=self._load(entry["checkpoint"]),
            metadata=self._load(entry["metadata"]),
            parent_config=_at(config, entry["parent"]) if entry["parent"] else None,
            pending_writes=[
                (task, channel, self._load(value))
                for task, channel, value in entry.get("writes", {}).values()
            ],
        )

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        self._checkpoints(config).setdefault(checkpoint["id"], {}).update(
            checkpoint=self._dump(checkpoint),
            metadata=self._dump(metadata),
            parent=config["configurable"].get("checkpoint_id"),
        )
        return _at(config, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        entry = self._checkpoints(config).setdefault(config["configurable"]["checkpoint_id"], {})
        kept = entry.setdefault("writes", {})
        for position, (channel, value) in enumerate(writes):
            # As in LangGraph's own savers, only its special channels replace an earlier write.
            key = f"{task_id}:{WRITES_IDX_MAP.get(channel, position)}"
            if channel in WRITES_IDX_MAP or key not in kept:
                kept[key] = [task_id, channel, self._dump(value)]

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *args: Any, **kwargs: Any) -> RunnableConfig:
        return self.put(*args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        self.put_writes(*args, **kwargs)

    def _checkpoints(self, config: RunnableConfig) -> dict[Any, Any]:
        checkpoints: dict[Any, Any] = self._saved.setdefault(
            config["configurable"].get("checkpoint_ns", ""), {}
        )
        return checkpoints

    def _dump(self, value: Any) -> list[str]:
        kind, data = self.serde.dumps_typed(value)
        return [kind, base64.b64encode(data).decode()]

    def _load(self, dumped: list[str]) -> Any:
        return self.serde.loads_typed((dumped[0], base64.b64decode(dumped[1])))


def _at(config: RunnableConfig, checkpoint_id: str | None) -> RunnableConfig:
    given = config["configurable"]
    place = {"thread_id": given["thread_id"], "checkpoint_ns": given.get("checkpoint_ns", "")}
    return {"configurable": place | {"checkpoint_id": checkpoint_id}}
