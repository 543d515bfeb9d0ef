"""A client that was made before a fork, as under a server that preloads its application."""

import asyncio
import multiprocessing
import threading

import pytest

from memory_ledger import connect, connect_async

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    return child


def succeeded(child):
    child.join(30)
    child.kill()
    return child.exitcode == 0


def test_parent_and_child_get_their_own_answers_and_close_apart(service, api_key):
    with connect(service.url, token=api_key) as ledger:

        def talk(user):
            chat = ledger.session(user)
            for text in (f"{user} {number}" for number in range(15)):
                assert chat.record(text, source="user").text == text

        child = in_child(lambda: (talk("child"), ledger.close()))
        talk("parent")
        assert succeeded(child)
        assert [len(list(ledger.session(u).memories())) for u in ("parent", "child")] == [15, 15]


def test_child_does_not_wait_for_a_thread_of_its_parent(remote, proxy):
    asked, proceed = threading.Event(), threading.Event()

    def stall(path, body):
        if path.endswith("/consistency") and not asked.is_set():
            asked.set()
            proceed.wait(60)
        return body

    remote.checkpoint()
    remote.session("alice").remember("Likes tea")
    proxy.rewrite = stall
    (stalled := threading.Thread(target=remote.checkpoint)).start()
    try:
        assert asked.wait(30)
        assert succeeded(in_child(remote.checkpoint))
    finally:
        proceed.set()
        stalled.join()


def test_async_client_works_in_a_child(service, api_key):
    ledger = asyncio.run(connect_async(service.url, token=api_key))
    chat = ledger.session("alice")
    asyncio.run(chat.remember("Likes tea", key="drink"))
    assert succeeded(in_child(lambda: asyncio.run(chat.remember("Likes milk", key="drink"))))
    assert asyncio.run(chat.lookup("drink")).text == "Likes milk"
    asyncio.run(ledger.close())
