from collections.abc import Mapping
from urllib.parse import urlsplit


def proxy_for(url: str, environment: Mapping[str, str]) -> str | None:
    """The proxy that HTTPS_PROXY, NO_PROXY and their kin choose for a URL. Loopback never has one."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    def variable(name: str) -> str:
        return environment.get(name) or environment.get(name.upper(), "")

    target = urlsplit(url)
    proxy = variable(f"{target.scheme}_proxy") or variable("all_proxy")
    direct = {"no": variable("no_proxy")}
    if not proxy or target.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    if proxy_bypass_environment(target.netloc.rpartition("@")[2], direct):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
