"""What a graph node returned is what the next one gets, also after a restart."""

import json
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Annotated, Any, Generic, Literal, TypeVar

import pytest
from pydantic import BaseModel, Field, RootModel

from harnest.domain.common.values import json_value
from harnest.domain.runtime.turn.journal_values import TYPE_KEY, plain, preserve, restore

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


class Colour(Enum):
    RED = "red"


class Order(BaseModel, strict=True):
    day: date


class Page(BaseModel, Generic[T]):
    items: list[T] = Field(alias="Items")


class Orders(Page[Order]):
    pass


class Reply(BaseModel, Generic[M]):
    body: M


class Note(BaseModel):
    about: Any
    page: Page | None = None


@dataclass
class Box(Generic[T]):
    item: "T"


ORDER = Order(day=date(2026, 1, 2))
VALUES = [
    lambda: Page[Order](Items=[ORDER]),
    lambda: Page[Page[Order]](Items=[Page[Order](Items=[ORDER])]),
    lambda: Page[dict[str, Order | None]](Items=[{"a": ORDER, "b": None}]),
    lambda: Page[tuple[date, ...]](Items=[(ORDER.day,)]),
    lambda: Page[Literal["a:b.c", 1]](Items=["a:b.c"]),
    lambda: Page[Any](Items=[ORDER]),
    lambda: Page(Items=[ORDER, Colour.RED, 1]),
    lambda: Orders(Items=[ORDER]),
    lambda: Reply(body=ORDER),
    lambda: RootModel[list[Order]]([ORDER]),
    lambda: Note(about=ORDER, page=Page(Items=[ORDER])),
    lambda: Box(ORDER),
]


def stored(value):
    return json.loads(json.dumps(preserve(value)))


@pytest.mark.parametrize("make", VALUES)
def test_a_generic_value_keeps_its_types(make):
    value = make()
    assert (restore(stored(value)), type(restore(stored(value)))) == (value, type(value))
    assert plain(stored(value)) == json_value(value)


def test_arguments_that_cannot_be_named_still_give_the_same_value():
    for value in (
        Page[Annotated[Order, "note"]](Items=[ORDER]),
        Page[Literal[Colour.RED]](Items=[Colour.RED]),
    ):
        assert restore(stored(value)) == value


def test_data_that_looks_like_a_stored_type_stays_data():
    value = Note(about={TYPE_KEY: f"{__name__}:Order", "value": {"day": "2026-01-02"}})
    assert restore(stored(value)) == value


def test_a_type_that_is_gone_leaves_plain_data():
    assert restore({TYPE_KEY: "gone:Page[Literal['a:b']]", "value": {"items": []}}) == {"items": []}
