from harnest.extensions.audit import extension

from harnest.agent import tool


@tool
async def read_audit_trail() -> list[str]:
    """List the tools that were called in this conversation, oldest first."""
    return extension.context.trail()
