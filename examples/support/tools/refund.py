from harnest.lib.orders import own_orders

from harnest.agent import tool
from harnest.agent.approval import require_human_approval
from harnest.content import File

DAY = 24 * 3600


@tool(permission="refunds.request")
@require_human_approval(
    message="Refund {order_id}? {reason}", permission="refunds.approve", timeout_seconds=DAY
)
async def refund(order_id: str, reason: str) -> dict:
    """Refund a damaged order in full, and make its credit note."""
    if (order := own_orders().get(order_id)) is None:
        raise LookupError(f"The customer has no order {order_id}")
    # A real agent would ask its payment provider here, with the order's id as the idempotency key.
    note = f"Credit note for {order_id}, {order['item']}: {order['euros']} euros.\nReason: {reason}\n"
    return {"euros": order["euros"], "creditNote": File(data=note.encode(), name=f"credit-{order_id}.txt")}
