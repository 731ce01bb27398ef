"""Extension wheels, and a package index for them on a loopback port."""

import hashlib
import json
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler
from io import BytesIO

from support.folders import extension, under
from support.loopback import LoopbackServer


def wheel(
    name, version="1.0.0", *, summary="", headers="", more="", files=None, members=None, tag="py3-none-any"
):
    """Its file name and bytes. `members` adds, replaces or (with None) drops raw ones, by name or ZipInfo."""
    module = f"harnest_extension_{name}"
    info = f"{module}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.4\nName: {module}\nVersion: {version}\nSummary: {summary}\n{headers}"
    contents = under(module, extension(name, more, files, version)) | {
        f"{info}/METADATA": metadata,
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[harnest.extensions]\n{name} = {module}.extension:extension\n",
    }
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for member, content in (contents | (members or {})).items():
            if content is not None:
                zipped.writestr(member, content)
    return f"{module}-{version}-{tag}.whl", archive.getvalue()


class ExtensionIndex:
    """The simple API, as HTML or as JSON."""

    def __init__(self, *, as_json=False, login=None):
        self.as_json, self.login = as_json, login
        self.wheels, self.listings, self.requests = {}, {}, []
        self._server = LoopbackServer(_Handler, self)
        self.url = f"{self._server.url}/simple/"

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *_):
        self._server.__exit__()

    def publish(self, built, *, digest=None, yanked=False, requires_python=""):
        name, content = built
        self.wheels[name] = content
        self.listings.setdefault(name.partition("-")[0].replace("_", "-"), []).append(
            {
                "filename": name,
                "url": f"../../files/{name}",
                "hashes": {"sha256": digest or hashlib.sha256(content).hexdigest()},
                "requires-python": requires_python,
                "yanked": yanked and "broken",
            }
        )

    def page(self, project):
        if self.as_json:
            projects = {"projects": [{"name": name} for name in self.listings]}
            return json.dumps({"files": self.listings[project]} if project else projects)
        if not project:
            return "".join(f'<a href="{name}/">{name}</a>' for name in self.listings)
        return "".join(
            f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}"'
            f' data-requires-python="{file["requires-python"]}"'
            f" {'data-yanked=broken' if file['yanked'] else ''}></a>"
            for file in self.listings[project]
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server.owner
        index.requests.append(self.path)
        area, _, name = self.path.strip("/").partition("/")
        if (
            index.login
            and self.headers["Authorization"] != f"Basic {b64encode(index.login.encode()).decode()}"
        ):
            self.send_error(401)
        elif area == "files":
            self._send(index.wheels[name], "application/octet-stream")
        elif name and name not in index.listings:
            self.send_error(404)
        else:
            self._send(
                index.page(name).encode(),
                "application/vnd.pypi.simple.v1+json" if index.as_json else "text/html",
            )

    def _send(self, content, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
