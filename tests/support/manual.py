"""The manual's pages, and a reader who does what a page says at a terminal of their own."""

import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

from click.testing import CliRunner
from markdown_it import MarkdownIt

from harnest.entrypoints.cli import harnest as command_line
from harnest.entrypoints.console.context import CommandContext
from support.commands import serving

REPOSITORY = Path(__file__).parents[2]
DEFAULT_PORT = ":1907"


class Page:
    def __init__(self, path):
        self.path = path
        self._tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))

    def links(self):
        inline = (child for token in self._tokens for child in token.children or ())
        targets = (child.attrGet("href") or child.attrGet("src") for child in inline)
        return [target for target in targets if target and not re.match(r"[a-z]+:", target)]

    def anchors(self):
        """As GitHub makes them."""
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        titles = (title.content for token, title in pairs if token.type == "heading_open")
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    def blocks(self):
        """Each code block's language and text, and the file that the sentence before it ends on, if any."""
        sentence = ""
        for token in self._tokens:
            if token.type == "inline":
                sentence = token.content
            elif token.type == "fence":
                named = re.search(r"`([\w./-]+)`:$", sentence)
                yield token.info, token.content, named and named[1]
                sentence = ""


class Reader(ExitStack):
    """Agents run on the tests' own interpreter, and executables carry `bench`'s stand-in for a runtime."""

    def __init__(self, folder, bench=None):
        super().__init__()
        self.folder = folder
        self._bench = bench
        self._port = DEFAULT_PORT
        self._shown = ""
        self._variables = (bench.variables() if bench else {}) | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "HARNEST_PYTHON": sys.executable,
            "NO_PROXY": "localhost",
            "TERM": "dumb",
        }

    def follow(self, language, text, file):
        if file:
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / file).write_text(text, encoding="utf-8")
        elif language == "sh":
            self._shown = "".join(self._type(line) for line in text.splitlines() if line)
        elif language == "text":
            self._expect(text)

    def _expect(self, text):
        """These lines in this order, where … is any text."""
        lines = (".*".join(map(re.escape, line.split("…"))) for line in text.splitlines())
        assert re.search(r"[\s\S]*".join(lines), self._shown), f"Expected:\n{text}\nShown:\n{self._shown}"

    def _type(self, line):
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                self.folder /= folder
            case ["harnest", "serve", *options]:
                with chdir(self.folder):
                    server = self.enter_context(serving("serve", *options, env=self._variables))
                self._port = server.url[server.url.rindex(":") :]
            case ["harnest", *words] if {"executable", "image"} & set(words):
                self._build(words)
            case _:
                return self._on_a_terminal(line.replace(DEFAULT_PORT, self._port))
        return ""

    def _build(self, words):
        application = CommandContext()
        application.compose = lambda _: self._bench.container
        with chdir(self.folder):
            CliRunner().invoke(
                command_line, words, obj=application, catch_exceptions=False, standalone_mode=False
            )

    def _on_a_terminal(self, line):
        """Approves whatever it is asked to."""
        terminal, far_end = pty.openpty()
        shown = b""
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], far_end)
        variables = os.environ | self._variables
        with subprocess.Popen(line, shell=True, cwd=self.folder, env=variables, **streams) as command:
            os.close(far_end)
            with suppress(OSError):  # Linux's way of saying that the other end has closed
                while more := os.read(terminal, 4096):
                    shown += more
                    if shown.endswith(b"[y/N] "):
                        os.write(terminal, b"y\n")
        os.close(terminal)
        text = shown.decode().replace("\r\n", "\n")
        assert command.returncode == 0, f"$ {line}\n{text}"
        return text
