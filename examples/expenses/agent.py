from harnest.lib import claims
from harnest.models.claim import Decision

from harnest.graph import START, Edge, Graph, Join

root_agent = Graph(
    name="expenses",
    description="Settles expense claims, and asks a manager about large ones.",
    nodes={
        "read": claims.read,
        "category": claims.check_category,
        "budget": claims.check_budget,
        "checks": Join(),
        "decide": claims.decide,
        "manager": "ask_manager",
        "pay": claims.pay,
        "refuse": claims.refuse,
    },
    edges=[
        Edge(START, "read"),
        Edge("read", "category"),
        Edge("read", "budget"),
        Edge("category", "checks"),
        Edge("budget", "checks"),
        Edge("checks", "decide"),
        Edge("decide", "pay", route="small"),
        Edge("decide", "manager", route="large"),
        Edge("decide", "refuse", route="refused"),
        Edge("manager", "pay"),
    ],
    output_schema=Decision,
)
