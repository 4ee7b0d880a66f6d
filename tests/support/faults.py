"""Faults done to a real run, each followed by the same checks. The tests do a few, the benchmark many."""

import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

from tests.support.operations import (
    copy_of,
    email_table,
    finish,
    group_members,
    leftovers,
    results,
    rows,
    start,
    succeed,
    two_nights,
    wait_for,
    whole_pages,
)

HOLD_OPEN = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
while True:
    print(connection.execute("SELECT count(*) FROM hotspot_lists").fetchone()[0], flush=True)
    if not sys.stdin.readline():
        break
"""


class Night:
    """A run that issues a new list and mails it, and how that ends when nothing goes wrong."""

    def __init__(self, folder, inbox, settings):
        self.folder, self.inbox = folder, inbox
        self.config, self.before = two_nights(folder, settings)
        self.config.write_text(self.config.read_text() + email_table(inbox.port))
        clean = self.fresh()
        process = self.start(clean)
        self.timeline = [(line.split(" ", 1)[-1].strip(), time.monotonic()) for line in process.stdout]
        assert finish(process)[0] == 0, self.timeline
        self.old, self.new = results(self.before), results(clean)
        self.old_pages, self.new_pages = whole_pages(self.before), whole_pages(clean)
        assert self.old != self.new

    def fresh(self, out=None):
        self.inbox.messages.clear()
        if out is None:
            out = self.folder / "out"
            shutil.rmtree(out, ignore_errors=True)
        return copy_of(self.before, out)

    def start(self, out, **options):
        return start("run", self.config, "--out", out, **options)

    def check_whole(self, out):
        """Users see last night's results or tonight's, never a mixture."""
        seen = results(out)
        assert seen in (self.old, self.new)
        assert set(self.old_pages) <= set(whole_pages(out))
        return "new" if seen == self.new else "old"

    def check_recovery(self, out):
        succeed("run", self.config, "--out", out)
        assert results(out) == self.new
        assert whole_pages(out) == self.new_pages
        assert leftovers(out) == []
        log = rows(out / "forecasts.duckdb", "SELECT outcome FROM mail_log")
        # A run that dies while the server has the message cannot know, and the next does not risk a repeat.
        unconfirmed = log == [("unknown",)]
        assert unconfirmed or log == [("sent",)]
        assert len(self.inbox.messages) in ((0, 1) if unconfirmed else (1,))
        assert ("running",) not in rows(out / "forecasts.duckdb", "SELECT outcome FROM runs")
        return "mail unconfirmed" if unconfirmed else "mailed once"

    def kill(self, line, share):
        """SIGKILL `share` of the way from one log line to the next, as the clean run timed them."""
        out, lines = self.fresh(), [text for text, _ in self.timeline]
        position = lines.index(line)
        process = self.start(out)
        for _ in range(position + 1):
            process.stdout.readline()
        time.sleep(share * (self.timeline[position + 1][1] - self.timeline[position][1]))
        process.kill()
        killed = finish(process)[0] != 0
        wait_for(lambda: not group_members(process), "the workers to end", seconds=45)
        return "killed" if killed else "ended first", self.check_whole(out), self.check_recovery(out)

    def limit_file_size(self, size):
        out = self.fresh()
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        ending = self._short_ending(self.start(out, preexec_fn=limit))
        return ending, self.check_whole(out), self.check_recovery(out)

    def fill_disk(self, free):
        """On a real file system with `free` bytes left. Mounting one needs root."""
        out = self.folder / "disk"
        out.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", out], check=True)
        try:
            self.fresh(out)
            (out / "ballast").write_bytes(bytes(shutil.disk_usage(out).free - free))
            ending, seen = self._short_ending(self.start(out)), self.check_whole(out)
            (out / "ballast").unlink()
            return ending, seen, self.check_recovery(out)
        finally:
            subprocess.run(["umount", out], check=True)

    def run_twice_at_once(self):
        out = self.fresh()
        endings = sorted(self._short_ending(process) for process in [self.start(out), self.start(out)])
        assert endings in (["failed", "succeeded"], ["succeeded", "succeeded"])
        assert self.check_whole(out) == "new"
        return " and ".join(endings), "new", self.check_recovery(out)

    def hold_published(self, mode):
        out = self.fresh()
        with held_open(out / "forecasts.duckdb", mode) as count_lists:
            assert self._short_ending(self.start(out)) == "succeeded"
            assert count_lists() == 1
            assert self.check_whole(out) == "new"
        return "succeeded", self.check_whole(out), self.check_recovery(out)

    def _short_ending(self, process):
        status, output = finish(process)
        assert status in (0, 1) and "Traceback" not in output, output
        return "failed" if status else "succeeded"


@contextmanager
def held_open(file, mode):
    """Another process has the database open, to "read" or "write". Yields a query made through it."""
    file.chmod(0o644)
    command = [sys.executable, "-c", HOLD_OPEN, file, mode]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:

        def count_lists():
            print(file=client.stdin, flush=True)
            return int(client.stdout.readline())

        assert client.stdout.readline()
        yield count_lists
