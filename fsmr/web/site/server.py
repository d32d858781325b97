"""The site's process: answers on stdout with its port, or why it has none, and reads builds from stdin."""

import asyncio
import errno
import gc
import os
import socket
import sys
import threading

from fsmr import wire
from fsmr.web.site.launch import HOST


def main() -> None:
    port, config_file = int(sys.argv[2]), sys.argv[3]
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        is_taken = error.errno == errno.EADDRINUSE
        why = (
            "is in use, perhaps by another `fsmr serve`" if is_taken else f"cannot be had ({error.strerror})"
        )
        _answer(f"port {port} {why}; choose another with --port, or any free one with --port 0")
        return
    _answer(listener.getsockname()[1])  # the first build starts while the rest is imported
    _serve(listener, config_file)


def _answer(message: int | str) -> None:
    wire.write_frame(sys.stdout.buffer, wire.encode(message))
    os.dup2(2, 1)


def _serve(listener: socket.socket, config_file: str) -> None:
    import uvicorn

    from fsmr.export.jsonform import allow_deep_values
    from fsmr.web.site.app import make_app
    from fsmr.web.site.cache import QueryCache
    from fsmr.web.site.history import BuildFeed

    allow_deep_values()
    gc.freeze()
    gc.set_threshold(400_000)  # columns of values have no cycles
    loop, feed, cache = asyncio.new_event_loop(), BuildFeed(), QueryCache()
    editor = None
    if editing := wire.decode(wire.read_frame(sys.stdin.buffer) or wire.encode(None)):
        from fsmr.engine.options import Options
        from fsmr.web.site.editor import Editor

        secret, overrides, workers, memory = editing
        editor = Editor(secret, config_file, overrides, Options(workers, memory))
    app = make_app(feed, cache, config_file, listener.getsockname()[1], editor)
    # asyncio does this only for its own sockets. Without it, a page's body may wait 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    settings = uvicorn.Config(
        app, log_level="error", lifespan="off", ws="none", server_header=False, proxy_headers=False
    )
    serving = uvicorn.Server(settings).serve([listener])
    threading.Thread(target=loop.run_until_complete, args=(serving,), daemon=True).start()
    while frame := wire.read_frame(sys.stdin.buffer):
        message = wire.decode(frame)
        loop.call_soon_threadsafe(feed.progressed if len(message) == 1 else feed.built, *message)
        if editor and message[1:] and editor.follow(message[-1]):
            loop.call_soon_threadsafe(feed.drafted)
    cache.close()
    if editor:
        editor.close()
    os._exit(0)  # open streams of events would be waited for
