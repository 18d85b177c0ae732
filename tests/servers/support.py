import threading
from contextlib import contextmanager

import uvicorn

from semmem.servers.listening import listen


@contextmanager
def serving(app):
    """The port of a real server, on a thread of this process."""
    web = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            web.should_exit = True
            thread.join()
