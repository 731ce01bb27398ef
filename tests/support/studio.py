"""Studio's real server, in a thread or as the command, with a client that acts as its page does."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from harnest.entrypoints.containers.studio import StudioContainer
from harnest.entrypoints.studio.server import StudioServer
from support.commands import DEADLINE, HARNEST, free_port


class Client:
    """One browser. `get` and `post` return the answer; `refusal` expects a failure and returns its message."""

    def __init__(self, launch_url, project="."):
        self.launch_url, self.project = launch_url, project
        self.url, _, self.token = launch_url.partition("/#token=")
        self.port = urlsplit(self.url).port
        self.announced = time.perf_counter()
        self.heard = []
        self.http = httpx.Client(
            base_url=self.url,
            timeout=DEADLINE,
            trust_env=False,
            verify=False,
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def __enter__(self):
        self.get("workspace")
        return self

    def __exit__(self, *_):
        self.http.close()

    def build(self, method, path, body=None, /, **query):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.http.build_request(
            method, f"/api/{path}", params={"project": self.project, **query}, json=body, headers=headers
        )

    def send(self, method, path, body=None, /, **query):
        response = self.http.send(self.build(method, path, body, **query))
        self.heard.append(response.text)
        return response

    def get(self, route, /, **query):
        return _succeeded(self.send("GET", route, **query)).json()

    def post(self, route, /, **body):
        return _succeeded(self.send("POST", route, body)).json()

    def refusal(self, route, /, **body):
        response = self.send("POST", route, body)
        assert response.status_code >= 400, response.text
        assert response.json()["kind"] != "internal"
        return response.json()["message"]

    def propose(self, prompt="Change it", **request):
        """The stream's last line."""
        response = _succeeded(self.send("POST", "assistant/propose", {"prompt": prompt, **request}))
        return json.loads(response.text.splitlines()[-1])

    def job(self, action, *, until=lambda job: job["ended"]):
        """The action's latest job, with all its output, once the condition holds."""
        response, output = self.http.send(self.build("GET", "events"), stream=True), ""
        try:
            for line in response.iter_lines():
                self.heard.append(line)
                job = json.loads(line).get("job")
                if job and job["action"] == action:
                    output += job["output"]
                    if until(job := job | {"output": output}):
                        return job
                    assert not job["ended"], output
        finally:
            response.close()

    def sign_in(self, fused):
        """Returns where the callback sent the browser."""
        callback = self.http.get(self.post("fused/connect", url=fused.url)["url"]).headers["location"]
        return self.http.get(callback).headers["location"]


def _succeeded(response):
    assert response.is_success, response.text
    return response


def environment(workspace, more):
    """This process's, without any model or Harnest setting, and with a credential store of the test's own."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("HARNEST_", "OPENAI_"))
    }
    return inherited | {"HARNEST_BUILDER_CREDENTIALS_DIR": str(workspace.parent / "credentials")} | more


@contextmanager
def studio(workspace, **variables):
    container = StudioContainer(
        folder=workspace, python=sys.executable, variables=environment(workspace, variables)
    )
    announced = queue.Queue()
    server = StudioServer(container, free_port(), announced.put)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with Client(announced.get(timeout=DEADLINE)) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join(DEADLINE)


@contextmanager
def studio_command(workspace, *, port=None, program=HARNEST, **variables):
    """`harnest studio`, ended with Ctrl+C. The client then has its `code` and its `log`."""
    command = [*program, "studio", "--port", str(port or free_port())]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=workspace, env=environment(workspace, variables), stdout=pipe, stderr=pipe, text=True
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            with Client(url) as client:
                client.process = process
                yield client
        finally:
            process.send_signal(signal.SIGINT)
            log = "".join(process.communicate(timeout=DEADLINE))
        client.code, client.log = process.returncode, log
        assert "Traceback" not in log, log
