import asyncio

import pytest

from harnest.agent.approval import ApprovalEnforcementError


def test_an_order_is_found_however_its_id_is_typed(tools):
    assert tools["look_up_order"]("a-1002").status == "shipped"


def test_an_unknown_order_is_named(tools):
    with pytest.raises(LookupError, match="Z-9"):
        tools["look_up_order"]("Z-9")


def test_no_code_can_refund_without_approval(tools):
    with pytest.raises(ApprovalEnforcementError):
        asyncio.run(tools["refund_order"]("A-1001"))
