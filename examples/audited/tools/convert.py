from harnest.agent import tool


@tool
def convert(miles: float) -> float:
    """Convert miles to kilometres."""
    return round(miles * 1.609344, 1)
