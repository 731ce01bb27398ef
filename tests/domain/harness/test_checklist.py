import json

import pytest

from harnest.domain.harness.checklist import Expectation, read_checklist
from support.harness import STATUS, STATUS_ID


@pytest.mark.parametrize(
    ("expect", "holding", "failing"),
    [
        ({"equals": 200}, "200.0", "2000"),
        ({"equals": 0}, "0", "sNaN"),
        ({"equals": False}, "false", "0"),
        ({"equals": "Your cart"}, " Your\ncart ", "your cart"),
        ({"contains": "cart"}, "Your cart", "Basket"),
        ({"matches": r"^\d+ items$"}, "3 items", "no items"),
        ({"atLeast": 1200}, "Total: 1,200.50 USD", "Total: -1,300"),
        ({"atLeast": 2**62 + 1}, str(2**62 + 1), str(2**62)),
        ({"atLeast": 0}, "0", "none"),
    ],
)
def test_an_expectation_tells_readings_apart(expect, holding, failing):
    expectation = Expectation.model_validate(expect)
    assert (expectation.holds(holding), expectation.holds(failing)) == (True, False)


@pytest.mark.parametrize(
    "fault",
    [
        {},
        {"kind": "chain"},
        {"field": "headers"},
        {"path": "https://example.com/"},
        {"path": "@example.com"},
        {"because": ""},
        *({"expect": bad} for bad in ({}, {"contains": ""}, {"matches": "("}, {"equals": 1, "atLeast": 1})),
    ],
)
def test_a_repeated_or_malformed_item_is_dropped_and_counted(fault):
    items, dropped = read_checklist(json.dumps([STATUS, STATUS | fault]).encode(), chain=False)
    assert ([item.id for item in items], dropped) == ([STATUS_ID], 1)


def test_an_id_has_the_first_forty_characters_of_the_value():
    long = STATUS | {"field": "body", "expect": {"contains": "x" * 50}}
    (item,), _ = read_checklist(json.dumps([long]).encode(), chain=False)
    assert item.id == f"http:/cart:body:contains={'x' * 40}"
