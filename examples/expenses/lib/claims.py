"""The graph's steps. Each takes what the step before it returned."""

import re

from harnest.models.claim import Claim, Decision

from harnest.graph import Event, GraphContext

CATEGORIES = {"travel", "meals", "books"}
BUDGET = 1000
SMALL = 100


def read(text: str) -> Claim:
    found = re.search(r"(\d+(?:\.\d+)?) for (\w+)", text)
    return Claim(amount=found[1], category=found[2].lower()) if found else Claim(amount=0, category="unknown")


def check_category(claim: Claim) -> dict:
    return {"claim": claim, "allowed": claim.category in CATEGORIES}


def check_budget(claim: Claim, context: GraphContext) -> bool:
    return context.state.get("spent", 0) + claim.amount <= BUDGET


def decide(checks: dict) -> Event:
    claim = checks["category"]["claim"]
    if not checks["category"]["allowed"]:
        return Event(
            route="refused", output=f"Claim for {', '.join(sorted(CATEGORIES))}, as in: 12 for books"
        )
    if not checks["budget"]:
        return Event(route="refused", output="The budget does not cover it")
    return Event(route="small" if claim.amount <= SMALL else "large", output=claim)


def pay(claim: Claim, context: GraphContext) -> Event:
    return Event(
        output=Decision(paid=claim.amount, reason=claim.category),
        message=f"Paid {claim.amount:.2f} for {claim.category}.",
        state_delta={"spent": context.state.get("spent", 0) + claim.amount},
    )


def refuse(reason: str) -> Event:
    return Event(output=Decision(paid=0, reason=reason), message=f"Not paid. {reason}.")
