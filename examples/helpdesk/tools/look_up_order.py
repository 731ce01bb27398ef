from harnest.lib.shop import find_order
from harnest.models.order import Order

from harnest.agent import tool


@tool
def look_up_order(order_id: str) -> Order:
    """Find an order by its id, such as A-1001."""
    return find_order(order_id)
