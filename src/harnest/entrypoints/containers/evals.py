import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from harnest.adapters.stores.selection import open_store
from harnest.domain.conversation.databases import MemoryStore
from harnest.domain.conversation.limits import Limits
from harnest.domain.conversation.service import Conversations
from harnest.domain.evals.run import EvalRun
from harnest.domain.recordings.tapes import Tapes
from harnest.entrypoints.containers import containers, providers, singleton
from harnest.entrypoints.containers.agent import AgentContainer


class EvalsContainer(containers.DeclarativeContainer):
    """Evals of the application in `agent`, an AgentContainer."""

    agent = providers.DependenciesContainer()
    tapes: providers.Object[Tapes | None] = providers.Object(None)

    adk_metrics = singleton("adapters.metrics.adk:GoogleAdkMetrics", agent.root, agent.environment)
    evals = singleton(
        "domain.evals.service:Evals",
        files=agent.files,
        root=agent.root,
        application=agent.application,
        models=agent.models,
        adk_metrics=adk_metrics.provider,
        environment=agent.environment,
        tapes=tapes,
    )


@asynccontextmanager
async def conversations_for(run: EvalRun, agent: AgentContainer) -> AsyncIterator[Conversations]:
    """The running application on a store of the run's own, so that a server's sessions are untouched."""
    # The run enforces its own limits; these only stay out of its way.
    limits = Limits(timeout=run.timeout * 2, capacity=sys.maxsize)
    async with (
        open_store(MemoryStore(), agent.plan().name) as store,
        Conversations(agent.runtime(), store, limits) as conversations,
    ):
        yield conversations
