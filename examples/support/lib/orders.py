"""The shop's orders. A real agent would ask a database here."""

from harnest import context

ORDERS = {
    "customer": {"K-101": {"item": "Glass kettle", "euros": 49}},
    "neighbour": {"K-102": {"item": "Steel kettle", "euros": 65}},
}


def own_orders() -> dict[str, dict]:
    """Return the caller's orders. The user comes from the login, so no message can reach another's."""
    return ORDERS.get(context.user_id, {})
