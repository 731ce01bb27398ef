def test_a_small_claim_is_paid_at_once(smoke):
    assert smoke.respond("42.50 for travel")["result"] == {"paid": 42.5, "reason": "travel"}


def test_a_large_claim_needs_a_manager_and_uses_up_the_budget(smoke, client):
    waiting = smoke.respond("900 for travel")
    paid = client.post(f"/approvals/{waiting['requiredAction']['id']}", json={"decision": "approve"}).json()
    refused = smoke.respond("200 for books", session_id=waiting["sessionId"])

    assert paid["outputText"] == "Paid 900.00 for travel."
    assert refused["result"] == {"paid": 0, "reason": "The budget does not cover it"}
