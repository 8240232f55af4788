"""Fixtures for tests that run commands."""

import pytest

from autoens.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def call(capsys):
    """Run a command in this process, and give its status, output and messages."""
    return lambda *words: (main([str(word) for word in words]), *capsys.readouterr())
