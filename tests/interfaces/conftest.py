import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from kbqa.pipelines.indexing import index
from kbqa.workspace import Workspace

COMPANY = Path(__file__).with_name("company.ttl")
HANDBOOK = Path(__file__).with_name("handbook.md")
KBQA = [sys.executable, "-m", "kbqa.pipelines.cli"]


def _until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    client: httpx.Client
    directory: Path

    def ask(self, question, **fields):
        return self.client.post("/ask", json={"question": question, "min_confidence": 0, **fields})

    def upload(self, question, files, path="/ask/upload", **fields):
        return self.client.post(path, data={"question": question, "min_confidence": 0, **fields}, files=files)

    def labels(self, question, **fields):
        response = self.ask(question, **fields)
        assert response.status_code == 200, response.text
        return [value["label"] for value in response.json()["answers"]]

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.client.get("/metrics").text, re.MULTILINE)[1])


@contextmanager
def _serving(directory, *options, token=""):
    log = directory.with_suffix(".log")
    with log.open("w") as stream:
        command = [*KBQA, "serve", "-w", directory, "--port", "0", *options]
        process = subprocess.Popen(command, stderr=stream, env={**os.environ, "KBQA_TOKEN": token})

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(r"Serving on (\S+)", log.read_text())

    try:
        url = _until(announced)[1]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with httpx.Client(base_url=url, headers=headers, timeout=180, trust_env=False) as client:
            yield Server(process, url, client, directory)
    finally:
        process.terminate()
        process.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture(scope="session")
def until():
    return _until


@pytest.fixture(scope="session")
def serving():
    return _serving


@pytest.fixture(scope="session")
def company():
    return COMPANY


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("company") / "workspace"
    Workspace.build(COMPANY, directory).close()
    return directory


@pytest.fixture(scope="session")
def server(workspace, tmp_path_factory):
    """One server for most tests, since each start imports torch."""
    directory = shutil.copytree(workspace, tmp_path_factory.mktemp("served") / "workspace")
    with _serving(directory, "--workers", "2") as running:
        yield running


@pytest.fixture(scope="session")
def reading_server(tmp_path_factory):
    """One server for the tests that need reasoners, on a graph and a document."""
    directory = tmp_path_factory.mktemp("reading") / "workspace"
    index(COMPANY, directory, text=HANDBOOK).close()
    with _serving(directory, "--timeout", "120") as running:
        yield running


@pytest.fixture(scope="session")
def handbook():
    return HANDBOOK


@pytest.fixture(scope="module")
def browser():
    # Playwright holds an event loop while it runs, so it must end with each module.
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed (Debian: apt-get install chromium)")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert not faults
