import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnest.graph import START, Edge, Event, Graph, Join

NAMES = list("abcde")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sets(st.sampled_from(NAMES), min_size=1, max_size=3),
    st.lists(st.tuples(st.sampled_from([START, *NAMES[:3]]), st.sampled_from(NAMES[:3])), max_size=6),
)
def test_a_graph_is_valid_exactly_when_its_edges_are_known_distinct_and_reach_every_node(names, pairs):
    reached = {START}
    for _ in pairs:
        reached |= {target for source, target in pairs if source in reached}
    ends = {end for pair in pairs for end in pair} - {START}
    valid = ends <= names <= reached and len(set(pairs)) == len(pairs)

    try:
        Graph("flow", dict.fromkeys(names, str), [Edge(*pair) for pair in pairs])
    except ValueError:
        assert not valid
    else:
        assert valid


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph("flow", {"first": str}, [Edge(START, "frist")]), "Did you mean 'first'"),
        (lambda: Graph("user", {"a": str}, [Edge(START, "a")]), "cannot be 'user'"),
        (lambda: Graph("flow", {"__end__": str}, []), "cannot name a node"),
        (lambda: Graph("flow", {"START": str}, []), "cannot name a node"),
        (
            lambda: Graph("flow", {"a": str, "j": Join()}, [Edge(START, "a"), Edge("a", "j", 1)]),
            "cannot have a route",
        ),
        (lambda: Edge("a", "b", route=[]), "non-empty list"),
        (lambda: Edge("a", "b", route=1.5), "A route is a bool"),
        (lambda: Event(), "needs an output"),
    ],
)
def test_a_mistake_is_explained(build, message):
    with pytest.raises(ValueError, match=message):
        build()
