"""Real Prefect, Dask and SMTP servers, all on loopback. One `serve` provides the Prefect server for all."""

import os
import re
import signal
import socket
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
import requests
from urllib3 import Retry

from crimeforecast.config import load_config
from crimeforecast.flows.areas import prefect_name
from crimeforecast.pipeline import stages
from crimeforecast.store import locked, open_state
from tests.support.operations import (
    YESTERDAY,
    email_table,
    finish,
    free_port,
    group_members,
    results,
    rows,
    start,
    wait_for,
    write_city,
)
from tests.support.smtp import mail_server

QUICK = 'models = ["kde"]\nbacktest_periods = 1\n'
ZONE = ZoneInfo("America/Chicago")
ENDINGS = ("COMPLETED", "FAILED", "CRASHED")


@contextmanager
def running(log, *arguments, **options):
    with log.open("w") as file:
        process = start(*arguments, stdout=file, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def area(folder, inbox, schedule, settings=QUICK):
    """Its schedule falls due long after the tests, unless `schedule` says otherwise."""
    later = datetime.now(ZONE) + timedelta(hours=12)
    keys = {"nightly": f"{later:%H:%M}", "annual": f"{later + timedelta(90):%m}-01 05:00", "retry_seconds": 0}
    table = "".join(f"{key} = {value!r}\n" for key, value in (keys | schedule).items())
    return load_config(
        write_city(folder, f"{settings}{email_table(inbox.port)}[schedule]\n{table}", end=YESTERDAY)
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Two areas after three nights of downtime. One has lost its incidents, and it goes first."""
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    with mail_server(folder, "none") as inbox:
        broken, behind = (area(folder / name, inbox, {}) for name in ("broken", "behind"))
        for config in (broken, behind):
            stages.run_ingest(config)
            with open_state(config.out) as store:
                store.connection.execute("UPDATE runs SET started_at = started_at - INTERVAL 3 DAY")
        (folder / "broken" / "incidents.parquet").unlink()
        env = {"PREFECT_HOME": str(folder / "home"), "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
        log = folder / "serve.log"
        with running(log, "serve", broken.path, behind.path, "--port", port, env=env) as process:
            wait_for(lambda: "Run history is at" in log.read_text() or process.poll(), "the server")
            assert process.poll() is None, log.read_text()
            url, login = f"http://127.0.0.1:{port}/api", (folder / "home" / "crimeforecast-login").read_text()

            # The server answers 503 while SQLite is busy, and Prefect's own client tries again too.
            session, again = (
                requests.Session(),
                Retry(8, status_forcelist=[503], allowed_methods=None, backoff_factor=0.2),
            )
            session.mount(url, requests.adapters.HTTPAdapter(max_retries=again))

            def api(path, **body):
                reply = session.post(f"{url}/{path}", json=body, auth=tuple(login.split(":")), timeout=60)
                reply.raise_for_status()
                return reply.json()

            env |= {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": login}
            yield SimpleNamespace(
                api=api, env=env, inbox=inbox, broken=broken, behind=behind, process=process, log=log
            )


@pytest.fixture(scope="module", autouse=True)
def scheduled(served, tmp_path_factory):
    """A second `serve`, which is given the server. Its minute comes round while other tests run."""
    folder = tmp_path_factory.mktemp("scheduled")
    due = (datetime.now(ZONE) + timedelta(seconds=115)).replace(second=0, microsecond=0)
    with mail_server(folder, "none") as inbox:
        config = area(folder, inbox, {"nightly": f"{due:%H:%M}"})
        with running(folder / "serve.log", "serve", config.path, env=served.env):
            yield SimpleNamespace(config=config, inbox=inbox, due=due)


@pytest.fixture
def here(served):
    """Flows called in this process report to the server."""
    from prefect import settings

    with settings.temporary_settings(
        {getattr(settings, name): value for name, value in served.env.items() if "_API_" in name}
    ):
        yield


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client

    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address, local = f"tcp://127.0.0.1:{port}", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(running(folder / "log", "scheduler", "--port", port, *local, module="dask"))
        worker = ("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", folder, *local)
        for number in range(2):
            stack.enter_context(running(folder / f"log{number}", *worker, module="dask"))
        client = stack.enter_context(Client(address, timeout=300, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        yield client


def jobs_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def ended_runs(served, config, count):
    def ended():
        runs = served.api(
            "flow_runs/filter",
            deployments={"name": {"any_": [prefect_name(config)]}},
            flow_runs={"state": {"type": {"any_": ENDINGS}}},
            sort="EXPECTED_START_TIME_ASC",
        )
        return runs if len(runs) >= count else None

    return wait_for(ended, f"{count} runs of {config.path}; see {served.log}")


def tasks_of(served, flow_run_id, last):
    def ended():
        found = served.api(
            "task_runs/filter", flow_runs={"id": {"any_": [str(flow_run_id)]}}, sort="EXPECTED_START_TIME_ASC"
        )
        return any(task["name"] == last and task["state_type"] in ENDINGS for task in found) and found

    return {task["name"]: task for task in wait_for(ended, f"the task {last}")}


def fire(served, config, due):
    [deployment] = served.api(
        "deployments/filter",
        deployments={"name": {"any_": [prefect_name(config)]}},
        flows={"name": {"any_": ["crimeforecast-nightly"]}},
    )
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": due.isoformat()}}
    return served.api(f"deployments/{deployment['id']}/create_flow_run", state=state)["id"]


def test_the_local_server_is_on_loopback_wants_a_login_and_has_no_telemetry(served):
    import psutil

    sockets = psutil.Process(served.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    url, login = served.env["PREFECT_API_URL"], tuple(served.env["PREFECT_API_AUTH_STRING"].split(":"))
    assert requests.post(f"{url}/flow_runs/filter", timeout=60).status_code == 401
    settings = requests.get(f"{url}/admin/settings", auth=login, timeout=60).json()
    assert settings["server"]["analytics_enabled"] is False


def test_downtime_gives_one_catch_up_and_a_failure_stops_no_other_area(served):
    [failed], [caught_up] = (ended_runs(served, config, 1) for config in (served.broken, served.behind))
    assert (failed["state_type"], caught_up["state_type"]) == ("FAILED", "COMPLETED")
    assert "incidents.parquet" in failed["state"]["message"]
    assert served.inbox.recipients == ["chief@example.org", "operator@example.org"]
    assert "Traceback" not in served.log.read_text()

    fire(served, served.behind, datetime.now(UTC) - timedelta(days=2))
    assert [run["state_name"] for run in ended_runs(served, served.behind, 2)] == ["Skipped", "Completed"]
    commands = rows(served.behind.out / "forecasts.duckdb", "SELECT command FROM runs ORDER BY run_id")
    assert commands == [("ingest",), ("run",)]


def test_a_run_waits_for_another_and_its_death_is_mailed(served):
    ended_runs(served, served.broken, 1)
    served.inbox.messages.clear()
    with locked(served.broken.out, 60):
        run_id = fire(served, served.broken, datetime.now(UTC))
        query = {"id": {"any_": [run_id]}, "state": {"type": {"any_": ["RUNNING"]}}}
        wait_for(lambda: served.api("flow_runs/filter", flow_runs=query), "the run to start")
        for pid, line in group_members(served.process).items():
            if "prefect.engine" in line:
                os.kill(pid, signal.SIGKILL)
        assert ended_runs(served, served.broken, 2)[-1]["state_type"] == "CRASHED"
    notices = wait_for(lambda: [mail for to, mail in served.inbox.messages if "operator" in to], "the notice")
    assert "cut short" in notices[0].get_content()


def test_mail_is_retried_without_a_repeat_and_wrong_input_is_not(served, here, tmp_path):
    from crimeforecast.flows.nightly import nightly

    with mail_server(tmp_path, "none") as inbox:
        config = area(tmp_path, inbox, {})
        text = config.path.read_text()
        config.path.write_text(text.replace('"chief@example.org"', '["chief@example.org", "x@example.org"]'))
        inbox.refused.add("x@example.org")
        state = nightly(str(config.path), return_state=True)
        assert state.is_failed()
        assert tasks_of(served, state.state_details.flow_run_id, "mail")["mail"]["run_count"] == 3
        assert inbox.recipients == ["chief@example.org", "operator@example.org"]

        wrong = '[[email.recipients]]\nto = "x@example.org"\nforecast = "fire"\n[schedule]'
        config.path.write_text(text.replace("[schedule]", wrong))
        state = nightly(str(config.path), return_state=True)
        assert "no forecast 'fire'" in state.message
        assert tasks_of(served, state.state_details.flow_run_id, "mail")["mail"]["run_count"] == 1


def test_the_annual_flow_on_dask_equals_a_local_run(served, here, cluster, tmp_path):
    from crimeforecast.flows.annual import annual

    with mail_server(tmp_path, "none") as inbox:
        config = area(tmp_path, inbox, {"dask": cluster.scheduler.address})
        before, state = jobs_done(cluster), annual(str(config.path), return_state=True)
    assert state.is_completed()
    assert [done > before[worker] for worker, done in jobs_done(cluster).items()] == [True, True]
    tasks = tasks_of(served, state.state_details.flow_run_id, "artifacts")
    assert {"violence: tune", "violence: long backtest"} <= tasks.keys()
    assert list((config.out / "reports" / "archive").glob("*year-end*/index.html"))

    stages.run(load_config(config.path, tmp_path / "local"), stages.Options(annual=True, mail=False))
    assert results(config.out)["tuning_results"]
    assert results(config.out) == results(tmp_path / "local")


def test_a_whole_area_on_a_dask_worker_equals_a_local_run(served, here, cluster, tmp_path):
    from crimeforecast.flows.nightly import nightly

    with mail_server(tmp_path, "none") as inbox:
        config = area(tmp_path, inbox, {"dask": cluster.scheduler.address, "dask_runs": "everything"})
        state = nightly(str(config.path), return_state=True)
    assert state.is_completed()
    assert inbox.recipients == ["chief@example.org"]
    assert "violence: score" in tasks_of(served, state.state_details.flow_run_id, "area")
    ended_runs(served, served.behind, 1)
    assert results(config.out) == results(served.behind.out)


def test_the_deployment_file_runs_on_a_prefect_worker(served, tmp_path):
    from prefect.workers.process import ProcessWorker

    text = (Path(__file__).resolve().parents[2] / "deploy" / "prefect.yaml").read_text()
    text = re.sub("/(etc|var/lib)/crimeforecast", str(tmp_path), text)
    (tmp_path / "prefect.yaml").write_text(text)
    write_city(tmp_path, QUICK)

    def prefect(*arguments):
        code, output = finish(
            start("--no-prompt", *arguments, module="prefect", env=served.env, cwd=tmp_path)
        )
        assert code == 0, output

    # Not by `prefect work-pool create`, which has the server look up worker types on the internet.
    template = ProcessWorker.get_default_base_job_template()
    served.api("work_pools/", name="crimeforecast", type="process", base_job_template=template)
    prefect("deploy", "--all")
    deployments = served.api("deployments/filter", deployments={"name": {"any_": ["city"]}})
    by_cron = {each["schedules"][0]["schedule"]["cron"]: each["id"] for each in deployments}
    assert by_cron.keys() == {"30 3 * * *", "0 5 15 1 *"}
    served.api(f"deployments/{by_cron['30 3 * * *']}/create_flow_run", state={"type": "SCHEDULED"})
    prefect("worker", "start", "--pool", "crimeforecast", "--run-once")
    assert rows(tmp_path / "city" / "forecasts.duckdb", "SELECT outcome FROM runs") == [("succeeded",)]


def test_a_port_in_use_is_a_short_message(served, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, output = finish(start("serve", served.behind.path, "--port", taken.getsockname()[1]))
    assert code == 1
    assert re.fullmatch(r"Error: .*--port.*\n", output)


def test_the_server_fires_a_scheduled_run_that_ends_in_a_mail(served, scheduled):
    [run] = ended_runs(served, scheduled.config, 1)
    assert (run["state_name"], run["auto_scheduled"]) == ("Completed", True)
    assert datetime.fromisoformat(run["expected_start_time"]).timestamp() == scheduled.due.timestamp()
    [(recipient, message)] = scheduled.inbox.messages
    assert recipient == "chief@example.org"
    assert "Alder Bay" in message["Subject"]

    forecast = [f"violence: {stage}" for stage in ("backtest", "train", "score", "evaluate")]
    expected = [
        "pull",
        "ingest",
        "features",
        *forecast,
        "flare-ups",
        "publish",
        "report",
        "mail",
        "artifacts",
    ]
    assert list(tasks_of(served, run["id"], "artifacts")) == expected
    [metrics] = served.api(
        "artifacts/filter", artifacts={"key": {"any_": [f"{prefect_name(scheduled.config)}-metrics"]}}
    )
    assert '"three_years"' in metrics["data"]
