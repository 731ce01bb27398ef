"""The base of everything that a run writes as JSON."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Keys are camelCase and a value that is None is left out. Unknown keys are passed over on reading."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )
    nullable: ClassVar[tuple[str, ...]] = ()
    """Keys whose null says something, and is written."""

    @model_serializer(mode="wrap")
    def _without_nulls(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {
            key: value for key, value in serialize(self).items() if value is not None or key in self.nullable
        }


def faults_of(error: ValidationError) -> str:
    """What was wrong with a model's JSON, in a line that the model can act on."""
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
