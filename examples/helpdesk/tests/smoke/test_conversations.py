def test_a_question_about_an_order_looks_it_up(smoke):
    response = smoke.respond("Where is order A-1002?")

    assert "look_up_order" in [item["name"] for item in response["output"] if item["type"] == "tool_call"]
    assert "shipped" in response["outputText"]


def test_a_refund_waits_for_approval(smoke, client):
    approval = smoke.respond("Refund order A-1001")["requiredAction"]
    assert approval["message"] == "Refund order A-1001 in full?"

    response = client.post(f"/approvals/{approval['id']}", json={"decision": "approve"}).json()

    assert "refund" in response["outputText"]
