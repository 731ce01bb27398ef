"""The versions of other packages that Harnest runs on.

This is the only list of them: the build reads it for Harnest's own metadata, and agents' locks are resolved
from it. The build runs it alone, so it imports nothing.
"""

VERSIONS = {
    "a2a-sdk": ">=1.4,<2",
    "ag-ui-protocol": ">=1,<2",
    "aiohttp": ">=3.12",
    "asyncpg": ">=0.30,<1",
    "beautifulsoup4": ">=4.15",
    "charset-normalizer": ">=3.4",
    "claude-agent-sdk": ">=0.2",
    "click": ">=8.5",
    "dbos": ">=3.9,<4",
    "dependency-injector": ">=4.48",
    "docstring-parser": ">=0.16",
    "fastapi": ">=0.115",
    "filelock": ">=3.18",
    "genai-prices": ">=0.4,<1",
    "gepa": ">=0.1.4,<0.2",
    "google-adk": ">=2.8,<3",
    "httptools": ">=0.6",
    "huggingface-hub": ">=0.34",
    "langchain": ">=1.3,<2",
    "langchain-litellm": ">=0.7,<1",
    "langchain-mcp-adapters": ">=0.3,<1",
    "langgraph": ">=1.2,<2",
    "litellm": ">=1.80,<2",
    "litestar": ">=2.25,<3",
    "lxml": ">=6",
    "mammoth": ">=1.11",
    "markdown-it-py": ">=3",
    "markdownify": ">=1.2.2",
    "mcp": ">=2.4,<3",
    "msgspec": ">=0.19",
    "numpy": ">=1.26",
    "obstore": ">=0.12,<1",
    "onnxruntime": ">=1.20,<2",
    "opentelemetry-exporter-otlp-proto-http": ">=1.39",
    "opentelemetry-sdk": ">=1.39",
    "packaging": ">=25",
    "pathspec": ">=1",
    "pillow": ">=12",
    "pip-tools": ">=7.5",
    "platformdirs": ">=4.3",
    "playwright": ">=1.55",
    "pydantic": ">=2.12,<3",
    "pypdf": ">=6.1",
    "pypdfium2": ">=5",
    "pyjwt": ">=2.15,<3",
    "pytest": ">=8",
    "python-dotenv": ">=1.1",
    "pyyaml": ">=6.0.2",
    "redis": ">=6,<8",
    "referencing": ">=0.36",
    "rich": ">=14",
    "ruamel.yaml": ">=0.19",
    "tinytag": ">=2.1,<3",
    "tokenizers": ">=0.21,<1",
    "tomlkit": ">=0.13",
    "tzdata": ">=2025.1",
    "unearth": ">=0.19",
    "uv": ">=0.9",
    "uvicorn": ">=0.36",
    "uvloop": ">=0.21; sys_platform != 'win32'",
    "watchfiles": ">=1.1",
    "websockets": ">=15",
}


def supported(*names: str) -> tuple[str, ...]:
    """Return a requirement for each package. A name may have extras, as in `google-adk[eval]`."""
    return tuple(name + VERSIONS[name.partition("[")[0]] for name in names)


_BOTH_PROCESSES = supported(
    "aiohttp",
    "click",
    "dependency-injector",
    "docstring-parser",
    "filelock",
    "genai-prices",
    "httptools",
    "litestar",
    "msgspec",
    "platformdirs",
    "pydantic",
    "ruamel.yaml",
    "uvicorn",
    "uvloop",
)

_DOCUMENT_READERS = supported(
    "beautifulsoup4", "charset-normalizer", "lxml", "mammoth", "markdown-it-py", "markdownify", "pypdfium2"
)

TOOL = (
    _BOTH_PROCESSES
    + _DOCUMENT_READERS
    + supported(
        "gepa",
        "mcp",
        "packaging",
        "pathspec",
        "pip-tools",
        "python-dotenv",
        "pyyaml",
        "referencing",
        "rich",
        "tomlkit",
        "tzdata",  # Windows has no time zones of its own, and `add cron` checks one.
        "unearth",
        "uv",
        "watchfiles",
    )
)
"""What installing Harnest installs."""

TOOL_EXTRAS = {
    "claude": supported("claude-agent-sdk", "playwright"),
    "harness": supported("playwright"),
    "litellm": supported("litellm"),
}

AGENT_PROCESS = _BOTH_PROCESSES + supported(
    "asyncpg",
    "obstore",
    "opentelemetry-exporter-otlp-proto-http",
    "opentelemetry-sdk",
    "pillow",
    "pypdf",
    "tinytag",
    "websockets",
)
"""What every agent gets. Stores, the trace collector and /live are chosen after the build."""
