"""--record and --replay in the agent process."""

from harnest.domain.models.recordings.models import TapedModels
from harnest.domain.models.recordings.tapes import RecordingMode, Tapes
from harnest.entrypoints.containers.agent import AgentContainer


def use_tapes(container: AgentContainer, mode: RecordingMode) -> Tapes:
    """Put every model call on tape. Call it before anything opens a model."""
    tapes = Tapes(container.files(), container.root(), mode)
    models = TapedModels(container.models(), tapes, container.environment())
    container.models.override(models)
    return tapes
