"""Valid data with one part spoilt, which reaches deeper into a reader than random data does."""

from copy import deepcopy

from hypothesis import settings
from hypothesis import strategies as st

quickly = settings(derandomize=True, max_examples=200, deadline=None, database=None)

JUNK = [
    None,
    True,
    0,
    -7,
    1.5,
    1e300,
    "",
    " ",
    "7",
    "é/../\\",
    "a\0b",
    "x:y",
    [],
    [1],
    [{}],
    [[]],
    {},
    {"a": 1},
]


def damaged(value, draw, junk=JUNK):
    copy = deepcopy(value)
    holder, key = draw(st.sampled_from(list(_places(copy))))
    holder[key] = draw(st.sampled_from(junk))
    return copy


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
