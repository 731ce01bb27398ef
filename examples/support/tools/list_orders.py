from harnest.lib.orders import own_orders

from harnest.agent import tool


@tool
def list_orders() -> dict:
    """List the customer's orders by id."""
    return {"orders": own_orders()}
