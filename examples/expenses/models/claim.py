from pydantic import BaseModel


class Claim(BaseModel):
    amount: float
    category: str


class Decision(BaseModel):
    paid: float
    reason: str
