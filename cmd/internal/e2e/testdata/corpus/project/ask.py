"""Asks for a name, while it also does what its argument says."""
import select, socket, sys, threading, time


def heartbeat():
    while True:
        time.sleep(0.5)


if sys.argv[1] == "thread":
    threading.Thread(target=heartbeat, daemon=True).start()
print("Name: ", end="", flush=True)
if sys.argv[1] == "socket":
    select.select([sys.stdin, socket.create_server(("127.0.0.1", 0))], [], [])
if sys.argv[1] == "poll":
    poll = select.poll()
    poll.register(sys.stdin, select.POLLIN)
    poll.poll(60_000)
print("hi", input())
