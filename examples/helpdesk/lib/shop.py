"""The shop's records. A real agent would ask a database here."""

from harnest.models.order import Order

ORDERS = {
    order.id: order
    for order in [
        Order(id="A-1001", item="Touring saddle", total=89.0, status="delivered"),
        Order(id="A-1002", item="Dynamo light set", total=124.5, status="shipped"),
        Order(id="A-1003", item="Puncture kit", total=12.9, status="packing"),
    ]
}


def find_order(order_id: str) -> Order:
    try:
        return ORDERS[order_id.upper()]
    except KeyError:
        raise LookupError(f"There is no order {order_id}") from None
