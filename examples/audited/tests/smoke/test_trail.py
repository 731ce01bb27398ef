def test_the_trail_holds_each_call(smoke):
    response = smoke.respond("How long is 26.2 miles? Then show the audit trail.")

    results = [item["output"] for item in response["output"] if item["type"] == "tool_result"]
    assert results == [42.2, ["convert", "read_audit_trail"]]
