from harnest import context
from harnest.agent import tool


@tool
async def open_ticket(summary: str) -> dict:
    """Pass a problem to the workshop, summed up in one sentence."""
    tickets = [*await context.session.get("tickets", []), summary]
    await context.session.set("tickets", tickets)
    return {"number": f"T-{len(tickets)}"}
