from harnest.lib.shop import find_order
from harnest.models.order import Order

from harnest.agent import tool
from harnest.agent.approval import require_human_approval


@tool
@require_human_approval(message="Refund order {order_id} in full?")
def refund_order(order_id: str) -> Order:
    """Refund a delivered order in full."""
    order = find_order(order_id)
    if order.status != "delivered":
        raise ValueError(f"Order {order.id} is {order.status}, and only a delivered order can be refunded")
    order.status = "refunded"
    return order
