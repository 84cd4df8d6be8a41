"""Servers on loopback for the tests and the benchmarks, and a relay that can cut a connection."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from urllib.parse import quote

HOST = "127.0.0.1"
PASSWORD = "sesame/0pen@?"
"""It has the characters that break a URL."""
INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


def require(found, name):
    if not found:
        import pytest

        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, home, user, options):
        self._home, self._user, self._options, self.port = home, user, options, free_port()
        self._switching = Lock()  # A relay's thread may still be waiting for the server to stop.
        Path(home, "password").write_text(PASSWORD)
        login = ["--auth=password", "--pwfile=password", "--username=shop"]
        self._run("initdb", "--no-sync", "--encoding=UTF8", "--no-locale", *login)

    def start(self):
        options = f"-F -h {HOST} -p {self.port} -k '' {self._options}"
        with self._switching:
            self._run("pg_ctl", "start", "-l", "log", "-o", options)

    def kill(self):
        """With no checkpoint and no goodbye, so the next start has to recover."""
        with self._switching:
            self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        path = Path(INITDB).resolve().with_name(program)
        subprocess.run(
            [path, "-D", "data", *arguments],
            user=self._user,
            cwd=self._home,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def url(self, name="postgres", port=None, user="shop"):
        return f"postgresql://{user}:{quote(PASSWORD, safe='')}@{HOST}:{port or self.port}/{name}"


@contextmanager
def postgres_server(options=""):
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
    # Not in pytest's own folder, which no other user may enter.
    with TemporaryDirectory(dir="/tmp") as home:
        if user:
            shutil.chown(home, user)
        server = Postgres(home, user, options)
        server.start()
        try:
            yield server
        finally:
            server.kill()


def run_sql(url, *statements):
    """The last one's rows. It uses another driver than the product does."""
    import psycopg2

    connection = psycopg2.connect(url)
    try:
        connection.autocommit = True
        with connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None
    finally:
        connection.close()


def load_rows(url, table, rows):
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(table, rows, mode="create_append")


def s3_environment(port):
    """Leaves a client nothing to look up elsewhere."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": HOST,
    }


class Relay:
    """Passes connections on to a port, and counts what goes through."""

    def __init__(self, port):
        self._listener, self._target = socket.create_server((HOST, 0)), port
        self.port = self._listener.getsockname()[1]
        self.connections, self.sent, self.cuts = 0, bytearray(), 0
        self.cut(after=None)
        Thread(target=self._serve, daemon=True).start()

    def cut(self, after, times=1, at_once=lambda: None):
        """End a connection in the middle of the first message that has these bytes, and do something then."""
        self._mark, self._times, self._at_once, self.cuts = after, times, at_once, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self.connections += 1
                Thread(target=self._join, args=(client,), daemon=True).start()

    def _join(self, client):
        with client, suppress(OSError), socket.create_connection((HOST, self._target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = Thread(target=self._pass, args=(server, client, self.sent), daemon=True)
            answers.start()
            self._pass(client, server, bytearray())
            answers.join()

    def _pass(self, source, target, record):
        tail = b""
        with suppress(OSError):
            while data := source.recv(1 << 20):
                if self._mark and self._mark in tail + data and self.cuts < self._times:
                    self.cuts += 1
                    target.sendall(data[: max(0, data.find(self._mark))])
                    self._at_once()
                    break
                record += data
                tail = (tail + data)[-100:]
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
