from typing import Literal

from pydantic import BaseModel


class Order(BaseModel):
    id: str
    item: str
    total: float
    status: Literal["packing", "shipped", "delivered", "refunded"]
