import base64
from pathlib import Path

PHOTO = base64.b64encode(Path(__file__).parents[2].joinpath("cracked-kettle.png").read_bytes()).decode()


def test_it_answers_from_the_handbook_with_what_it_remembers(smoke):
    smoke.login("customer")
    smoke.respond("We have hard water here.")

    response = smoke.respond("How often should I descale it?")

    assert "hard" in response["outputText"]
    assert response["sources"][0]["heading"] == "Care > Descaling"


def test_one_customer_learns_nothing_of_another(smoke, client):
    smoke.login("neighbour")

    assert "K-101" not in smoke.respond("List my orders")["outputText"]
    assert client.get("/memories").json()["memories"] == []


def test_only_a_manager_approves_a_refund(smoke, client):
    smoke.login("customer", permissions=["refunds.request"])
    waiting = smoke.respond([{"type": "text", "text": "Refund K-101"}, {"type": "image", "data": PHOTO}])
    approval, decision = f"/approvals/{waiting['requiredAction']['id']}", {"decision": "approve"}
    assert client.post(approval, json=decision).status_code == 403

    smoke.login("manager", permissions=["refunds.approve"])
    assert client.post(approval, json=decision).json()["status"] == "approved"

    smoke.login("customer", permissions=["refunds.request"])
    client.get(f"/responses/{waiting['id']}/events")  # It returns when the turn ends.
    response = client.get(f"/responses/{waiting['id']}", params={"sessionId": waiting["sessionId"]}).json()
    result = next(item["output"] for item in response["output"] if item["type"] == "tool_result")
    assert "49 euros" in client.get(result["creditNote"]["url"]).text
