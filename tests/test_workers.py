import os
import time
from contextlib import closing

import pytest

from crimeforecast.workers import Workers


def process_id(started=None, release=None):
    """With files, it makes the first and then waits for the second."""
    if started:
        started.touch()
        wait_for(release)
    return os.getpid()


def wait_for(file):
    deadline = time.monotonic() + 60
    while not file.exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def test_a_shared_job_is_done_here_only_if_the_fitter_has_not_begun_it(tmp_path):
    with closing(Workers()) as workers:
        workers.load_ahead(["json"])
        first = workers.share(process_id, tmp_path / "started", tmp_path / "release")
        second, failing = workers.share(process_id), workers.share(int, "one")
        wait_for(tmp_path / "started")
        assert second() == os.getpid()
        (tmp_path / "release").touch()
        assert first() != os.getpid()
        with pytest.raises(ValueError, match="one"):
            failing()
