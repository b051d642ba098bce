import os
from unittest import mock

import pytest


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """For a test that calls a command's `main`, which writes files and sets thread limits."""
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield
