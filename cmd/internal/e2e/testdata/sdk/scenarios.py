"""Runs the scenario that its argument names. The test that starts it sets the deadline."""

from __future__ import annotations

import os
import pickle
import signal
import socket
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import deskbrid

client = deskbrid.Client()
raises = unittest.TestCase().assertRaises


def sleeper() -> int:
    return client.process_start("sleep", args=["600"], stdin=True)["pid"]


def await_waiters(pid: int, count: int) -> None:
    while len(client.debug_inspect(f"processes/{pid}")["waiters"]) != count:
        time.sleep(0.005)


def errors() -> None:
    with raises(deskbrid.DeskbridError) as caught:
        client.terminal_kill("nothing")
    error = caught.exception
    assert (error.code, error.written, error.survivors) == ("not_found", None, None)
    assert str(error) == f"not_found: {error.message}" == str(pickle.loads(pickle.dumps(error)))

    with raises(deskbrid.DeskbridError) as caught:
        client.process_write(sleeper(), data="x" * 2**20, timeout=100)
    assert caught.exception.code == "timeout" and caught.exception.written is not None

    with client.connect() as connection:
        with raises(deskbrid.DeskbridError) as caught:
            connection.process_run("cat", data="€" * 3_000_000)
        assert caught.exception.code == "too_large"
        assert connection.ping() == {}
    with raises(deskbrid.NotSentError):
        connection.ping()
    with raises(deskbrid.NotSentError):
        deskbrid.Client("absent.sock").ping()


def options() -> None:
    os.environ["DESKBRID_WORKSPACE"] = "inherited"
    for workspace, expected in (None, "inherited"), ("shop", "shop"), ("", None):
        pid = deskbrid.Client(workspace=workspace, client="test").process_start("sleep", args=["600"])["pid"]
        row = client.process_info(pid)
        assert (row.get("workspace"), row["client"]) == (expected, "test")

    with ThreadPoolExecutor() as pool, client.subscribe("confirmation.requested") as held:
        run = pool.submit(deskbrid.Client(require_confirmation=True).process_run, "true")
        client.confirmation_deny(held.next_event()["confirmation_id"])
        with raises(deskbrid.DeskbridError) as caught:
            run.result()
        assert caught.exception.code == "denied"

    socket.setdefaulttimeout(0.01)
    assert client.process_run("sleep", args=["0.1"])["exit_code"] == 0


def events() -> None:
    for _ in range(20):
        with client.subscribe("process.*") as subscription:
            pid = client.process_start("false")["pid"]
            seen = []
            for event in subscription:
                seen.append((event["event"], event["pid"], event.get("exit_code")))
                if event["event"] == "process.exited":
                    subscription.close()
            assert seen == [("process.started", pid, None), ("process.exited", pid, 1)]
    with client.subscribe() as subscription:
        with raises(TimeoutError):
            subscription.next_event(timeout=1)
        pid = sleeper()
        assert subscription.next_event()["pid"] == pid


def concurrent() -> None:
    def echo(caller: deskbrid.Actions, text: str) -> None:
        assert caller.process_run("cat", data=text, max_bytes=2**20)["stdout"] == text

    with client.connect() as connection, ThreadPoolExecutor(16) as pool:
        for caller in client, connection:
            pid = sleeper()
            wait = pool.submit(caller.process_wait, pid)
            list(pool.map(echo, [caller] * 30, [f"{n}\n" * 100_000 for n in range(30)]))
            caller.process_stop(pid)
            assert wait.result()["signal"] == "TERM"


def cancel() -> None:
    def interrupt() -> None:
        await_waiters(pid, 2)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
    pid = sleeper()
    with ThreadPoolExecutor() as pool:
        other = pool.submit(client.process_wait, pid)
        for caller in client, client.connect():
            with raises(KeyboardInterrupt):
                pool.submit(interrupt)
                caller.process_wait(pid)
            await_waiters(pid, 1)
        client.process_stop(pid)
        assert other.result()["exited"]


def restart() -> None:
    pid = sleeper()
    for _ in range(3):
        with client.subscribe() as subscription:
            client.daemon_restart()
            assert client.process_exists(pid=pid)["exists"]
            with raises(deskbrid.LostError):
                list(subscription)
            with raises(deskbrid.NotSentError):
                subscription.ping()

    with ThreadPoolExecutor() as pool:
        wait = pool.submit(client.process_wait, pid)
        await_waiters(pid, 1)
        os.kill(client.daemon_info()["worker_pid"], signal.SIGKILL)
        with raises(deskbrid.LostError):
            wait.result()


def large() -> None:
    text = "€😀é\u2028\n" * 300_000
    ran = client.process_run("cat", data=text, max_bytes=2**23, buffer_size=2**23)
    assert ran["stdout"] == text


def takeover() -> None:
    terminal = client.terminal_create(command="cat")["id"]
    with client.connect() as connection:
        connection.terminal_take(terminal)
        assert connection.terminal_write(terminal, data="a") == {"written": 1}
        with raises(deskbrid.DeskbridError):
            client.terminal_write(terminal, data="b")
        connection.terminal_release(terminal)
    client.terminal_write(terminal, data="c")


def peers() -> None:
    with raises(deskbrid.DeskbridError) as caught:
        deskbrid.Client("full.sock").ping()
    assert caught.exception.code == "limit_reached"
    for path in "cut.sock", "other.sock":
        with raises(deskbrid.LostError):
            deskbrid.Client(path).ping()
    with deskbrid.Client("flood.sock").subscribe() as subscription:
        last = [subscription.next_event() for _ in range(4097)][-1]
        assert (last["event"], last["count"]) == ("event.dropped", 5000 - 4096)


def trust() -> None:
    """This runs as root, and the daemon as nobody."""
    client.ping()
    path = os.environ.pop("DESKBRID_SOCKET")
    deskbrid.Client(path).ping()
    with raises(deskbrid.UntrustedError):
        client.ping()
    os.seteuid(65534)
    client.ping()


globals()[sys.argv[1]]()
