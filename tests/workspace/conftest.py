import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from kbqa.workspace import Workspace

PREFIXES = """
@prefix : <http://ex.org/> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> . @prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix foaf: <http://xmlns.com/foaf/0.1/> . @prefix schema: <https://schema.org/> .
@prefix dct: <http://purl.org/dc/terms/> . @prefix wikibase: <http://wikiba.se/ontology#> .
"""
COMPANY = """
:ada a :Person ; rdfs:label "Ada Byron" ; :worksIn :berlin ; :salary 91234 .
:bob a :Person ; rdfs:label "Bob Kahn" ; :worksIn :berlin ; :salary 81234 ; :manager :ada .
:berlin a :Office ; rdfs:label "Berlin office" .
"""


@pytest.fixture
def turtle(tmp_path):
    """Write statements to a new file."""

    def write(statements, suffix=".ttl"):
        path = tmp_path / f"{uuid.uuid4().hex}{suffix}"
        path.write_text(PREFIXES + statements, encoding="utf-8")
        return path

    return write


@pytest.fixture
def indexed(turtle):
    """Build a temporary workspace from statements."""
    return lambda statements, **settings: Workspace.build(turtle(statements), **settings)


@pytest.fixture
def company(turtle):
    return turtle(COMPANY)


@pytest.fixture
def changed_company(turtle):
    return turtle(COMPANY.replace("Ada Byron", "Ada Lovelace"))


@pytest.fixture
def python():
    """Start a script in another process."""
    started = []

    def start(script, *arguments):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg", reason="psycopg is not installed: pip install 'kbqa[postgres]'")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed: apt-get install postgresql")
    user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text("s3cret")
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "-U", "kbqa", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        yield f"postgresql://kbqa:s3cret@127.0.0.1:{port}"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    import psycopg

    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return f"{postgres_server}/postgres"
