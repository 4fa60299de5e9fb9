"""A ProxyCommand for the sandbox's sshd that delays everything by 60 ms in each direction."""
import os, queue, socket, threading, time

link = socket.create_connection(("127.0.0.1", 22))
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def carry(source, sink):
    chunks = queue.Queue()

    def deliver():
        while True:
            due, chunk = chunks.get()
            time.sleep(max(0, due - time.monotonic()))
            if not chunk:
                os._exit(0)
            sink.write(chunk)
            sink.flush()

    threading.Thread(target=deliver).start()
    chunk = True
    while chunk:
        chunk = os.read(source, 65536)
        chunks.put((time.monotonic() + 0.06, chunk))


threading.Thread(target=carry, args=(0, link.makefile("wb"))).start()
carry(link.fileno(), open(1, "wb"))
