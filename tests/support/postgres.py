"""Debian's PostgreSQL, started for the tests on a port of its own."""

import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest

from qcnode.app.archive import free_port
from tests.support.tools import run, unavailable

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)


class Postgres:
    def __enter__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or unavailable(
            "PostgreSQL is not installed"
        )
        self._bin, self._folder, self._names = found[-1], Path(tempfile.mkdtemp()), count()
        self.port = free_port()
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, "postgres")
        self._run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--username=qcnode",
            "--encoding=UTF8",
            "--locale=C",
        )
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self._folder / "log")
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self._folder)

    def new_database(self):
        name, server = f"test{next(self._names)}", f"postgresql://qcnode@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        done = run(
            self._bin / program, "-D", self._folder / "data", *arguments, cwd="/", **self._user
        )
        assert done.returncode == 0, done.stderr
