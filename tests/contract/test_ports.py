"""One suite for the embedded and the cloud implementation of each port."""

import json
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rayflex.backends.documents import pack
from rayflex.backends.firestore import LARGEST
from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.queue import SqliteQueue
from rayflex.model import events
from rayflex.model.accounting.usage import HOUR, Hour
from rayflex.model.cluster import Cluster
from rayflex.model.errors import Unavailable
from rayflex.model.ledger import Ledger, Record, Stage
from rayflex.model.plan import Round, Snapshot
from rayflex.model.signals import Kind, Signal
from rayflex.model.status import Unknown
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.platforms.events import decode
from rayflex.ports import Held, Lease, LeaseLost, Parked
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.rest import RestApi
from rayflex.settings import read_settings
from rayflex.wiring import wire
from tests.support.emulators import PROJECT_NUMBER, cloud_tasks
from tests.support.files import launcher_file

FIRST, SECOND = Signal(Kind.RECHECK, "first"), Signal(Kind.RECHECK, "second")


@pytest.fixture
def queue(tmp_path):
    return SqliteQueue(Database(tmp_path / "rayflex.db"))


@pytest.fixture(params=["embedded", pytest.param("cloud", marks=pytest.mark.slow)])
def environment(request, tmp_path, queue):
    with closing(RestApi(Cloud(time.time, None, None), cloud_tasks(queue))) as api:
        cloud = (
            request.getfixturevalue("emulators").new_project() if request.param == "cloud" else {}
        )
        yield {"RAYFLEX_HOME": str(tmp_path), "RAYFLEX_STAND_IN": api.url, **cloud}


@pytest.fixture
def another(environment):
    return lambda: wire(environment).store


@pytest.fixture
def store(another):
    return another()


def test_of_many_rounds_at_once_one_gets_the_lease(store, another):
    store.record("c", [FIRST])
    with ThreadPoolExecutor(8) as pool:
        tries = list(pool.map(lambda _: another().acquire("c", 0, 60), range(8)))

    assert sorted(type(each).__name__ for each in tries) == ["Held"] * 7 + ["Lease"]
    assert Held(60) in tries


def test_a_round_that_lost_its_lease_can_neither_save_nor_release(store):
    store.record("c", [FIRST])
    old, new = store.acquire("c", 0, 60), store.acquire("c", 60, 60)

    with pytest.raises(LeaseLost):
        store.save(old, Ledger(busy=True))
    store.release(old, handled=True)
    assert store.acquire("c", 61, 60) == Held(120)
    assert new.signals == (FIRST,) and store.ledger("c") == Ledger()


@pytest.mark.parametrize(("handled", "left"), [(True, (SECOND,)), (False, (FIRST, SECOND))])
def test_a_release_keeps_the_signals_that_were_not_handled(store, handled, left):
    store.record("c", [FIRST])
    lease = store.acquire("c", 0, 60)
    store.record("c", [SECOND])

    assert store.release(lease, handled=handled)
    again = store.acquire("c", 1, 60)
    assert isinstance(again, Lease) and again.signals == left
    assert not store.release(again, handled=True)


def test_an_enrolment_replaces_only_the_one_that_was_read(store, another):
    first, second = (enrolment(launcher_file(), name, Choices()) for name in "ab")

    assert store.enroll_over(None, first) and not another().enroll_over(None, second)
    assert another().enroll_over(first, second) and not store.enroll_over(first, first)
    assert store.enrolment(first.cluster.key) == second


def test_what_is_stored_is_read_by_another_process_under_any_key(store, another):
    enrolled = enrolment(launcher_file(), "f", Choices())
    store.enroll(enrolled)
    for key in ("a/b", "a%2Fb", "..", "__x__", "kuberay/arn:aws:eks/é/n"):
        store.save(store.acquire(key, 0, 60), Ledger(revision=key))
        store.put_note(key, key.encode())
        assert (another().ledger(key).revision, another().note(key)) == (key, key.encode())

    assert [another().enrolment(key) for key in store.enrolled()] == [enrolled]
    store.unenroll(enrolled.cluster.key)
    store.put_note("..", None)
    assert (store.enrolled(), store.enrolment(enrolled.cluster.key), store.note("..")) == (
        [],
        None,
        None,
    )


def test_a_forgotten_ledger_is_empty(store):
    lease = store.acquire("c", 0, 60)
    store.save(lease, Ledger(busy=True))
    store.forget(lease)

    assert store.ledger("c") == store.acquire("c", 60, 60).ledger == Ledger()


def test_a_release_can_bar_the_next_lease_while_signals_gather(store):
    store.record("c", [FIRST])
    store.release(lease := store.acquire("c", 0, 60), handled=True, bar_until=5)
    store.record("c", [later := Signal(Kind.POD_CHANGED, "later")])

    assert store.acquire("c", 4, 60) == Held(5)
    with pytest.raises(LeaseLost):
        store.save(lease, Ledger())
    assert store.acquire("c", 5, 60).signals == (later,)


def test_the_last_round_is_the_last_that_was_handled(store):
    for now, handled in ((10, True), (20, False)):
        store.save(lease := store.acquire("c", now, 60), Ledger(busy=True))
        store.release(lease, handled=handled)

    assert store.last_round("c") == store.acquire("c", 30, 60).last_round == 10
    assert store.last_round("other") == 0


def test_hours_come_back_by_their_start_once_each_and_with_no_ledger(store):
    hours = [Hour(n // 2 * HOUR, 0.5 + n % 2, waits={"why": n}) for n in range(230)]
    for hour in (Hour(0, 0.5), *hours):
        store.file_hour("a/b", hour, time.time() + 60)

    assert store.metered() == ["a/b"] and store.hours("a", 0, math.inf) == []
    assert store.hours("a/b", 0, math.inf) == hours
    assert store.hours("a/b", HOUR, 3 * HOUR) == hours[2:6]


def test_rounds_come_back_in_order_by_time_however_many_and_large(store):
    def round(time, ledger):
        return Round(
            (FIRST,), Snapshot(time, Cluster("a/b", "b", (), None), Unknown("no"), None), ledger
        )

    rounds = [round(100.0 + n, large_ledger(20_000) if n == 19 else Ledger()) for n in range(60)]
    store.acquire("a/b", 0, 60)
    for each in rounds:
        store.journal(each, time.time() + 60)

    assert store.journaled() == ["a/b"]
    assert list(store.rounds("a/b", 0, math.inf, pytest.fail)) == rounds
    assert list(store.rounds("a/b", 105, 107, pytest.fail)) == rounds[5:8]


def test_a_storm_of_signals_is_handed_over_whole(store):
    signals, handed, more = [Signal(Kind.POD_CHANGED, str(n)) for n in range(500)], [], True
    store.record("c", signals[:250])
    store.record("c", signals[250:])
    while more:
        lease = store.acquire("c", 0, 60)
        handed += lease.signals
        more = store.release(lease, handled=True)

    assert sorted(handed, key=lambda signal: int(signal.subject)) == signals


def test_parked_events_are_listed_oldest_first(store):
    parked = [Parked(float(n), "why", b"\xff" * n) for n in range(3)]
    for each in parked:
        store.park(each)

    assert store.parked() == parked


def large_ledger(machines):
    """Pods, whose ids and hosts take more room than VMs' do."""
    rng, records = random.Random(0), {}
    for _ in range(machines):
        uid = "-".join(rng.randbytes(length).hex() for length in (4, 2, 2, 2, 6))
        name, node, started = (
            rng.randbytes(3).hex(),
            rng.randbytes(8).hex(),
            1.8e9 + rng.randrange(10**5),
        )
        host = f"my-project/us-central1-a/gke-main-pool-5d1c9a70-{rng.randbytes(3).hex()}"
        since = started + rng.random() * 100
        records[uid] = Record(
            f"train-gpu-worker-{name}",
            "gpu",
            "us-central1-a",
            started,
            Stage.READY,
            since,
            node=node,
            host=host,
        )
    return Ledger(records)


def test_a_ledger_of_15_000_machines_fits(store):
    ledger = large_ledger(15_000)
    store.save(store.acquire("c", 0, 60), ledger)

    assert store.ledger("c") == ledger and len(pack(large_ledger(18_000))) > LARGEST


def test_a_task_runs_once_at_its_time_and_its_name_stays_taken(environment, queue):
    timers = wire(environment).timers
    for _ in range(2):
        timers.schedule(events.probe_task("c", 10))

    assert queue.claim(9) is None
    task = queue.claim(10)
    assert (task.target, decode(json.loads(task.body))[0].cluster) == ("probe_gcs", "c")
    queue.finish(task, 10, acknowledged=True)
    timers.schedule(events.probe_task("c", 10.0))
    assert queue.claim(1000) is None


@pytest.mark.parametrize("is_told", [True, False])
def test_a_task_carries_its_functions_address_and_token_wherever_its_queue_is(queue, is_told):
    settings = {
        "RAYFLEX_PROJECT": "p",
        "RAYFLEX_REGION": "us-central1",
        "RAYFLEX_TIMERS_REGION": "us-east4",
        "RAYFLEX_RECHECK_QUEUE": "rayflex-recheck-0a1b",
        "RAYFLEX_PROJECT_NUMBER": PROJECT_NUMBER * is_told,
    }
    created = set()
    with closing(RestApi(Cloud(time.time, None, None), cloud_tasks(queue, created))) as api:
        timers = wire(settings | {"RAYFLEX_STAND_IN": api.url}).timers
        for at in (10, 11):
            timers.schedule(events.recheck_task("c", at))

    assert queue.claim(10).target == "recheck" and api.calls["get_project"] == (not is_told)
    assert {name.partition("/tasks/")[0] for name in created} == {
        "projects/p/locations/us-east4/queues/rayflex-recheck-0a1b"
    }


def test_an_event_is_there_for_its_function_once_publish_returns(environment, queue, request):
    event, settings = events.gcs_state_changed("c", 5), read_settings(environment)
    if settings.project:
        emulators, topic = request.getfixturevalue("emulators"), settings.topic("on_gcs_event")
        with pytest.raises(Unavailable, match="Pub/Sub"):
            wire(environment).bus.publish(event)  # the topic is not there yet
        emulators.subscribe(topic)
    wire(environment).bus.publish(event)

    arrived = (
        {"message": emulators.pull(topic)[0]}
        if settings.project
        else json.loads(queue.claim(0).body)
    )
    assert decode(arrived) == decode(events.cloud_event(event))


def test_any_key_stays_text_in_a_documents_path(store):
    keys = ["a/b", "a%2Fb", "..", "__id__", "a/signals/b", "'; DROP TABLE ledgers; --"]
    for key in keys:
        store.save(store.acquire(key, 0, 60), Ledger(gcs_address=key))

    assert [store.ledger(key).gcs_address for key in keys] == keys
