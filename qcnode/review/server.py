"""Running the web application on its port."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from qcnode.domain.errors import QcnodeError
from qcnode.network.tls import explained
from qcnode.pipeline.context import Context
from qcnode.review import create_app

logging.getLogger("uvicorn").setLevel(logging.ERROR)


@contextmanager
def serving(context: Context) -> Iterator[None]:
    web = context.settings.web
    config = uvicorn.Config(
        create_app(context),
        ssl_certfile=web.certificate,
        ssl_keyfile=web.key,
        ssl_keyfile_password=" ",  # or OpenSSL would ask at the terminal
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        timeout_graceful_shutdown=3,
    )
    with explained("web"):
        config.load()
    try:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        port = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        raise QcnodeError(
            f"cannot listen on {web.host}:{web.port} (web.host, web.port): {error.strerror}"
        ) from None
    port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([port],), name="web")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
        port.close()
