"""Starting the embedded server again when it dies under a command that runs for long."""

import logging
import threading
import time

from plylab.store.server.embedded import EmbeddedServer

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1
LONGEST_WAIT_S = 60


def keep_running(server: EmbeddedServer) -> None:
    """Watch the server until this process ends. Any number of processes may watch one server."""
    threading.Thread(target=_watch, args=[server], name="database watch", daemon=True).start()


def _watch(server: EmbeddedServer) -> None:
    wait_s, before = LOOK_EVERY_S, "running"
    while True:
        time.sleep(wait_s)
        try:
            state = server.recover()
        except Exception as error:
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)
            log.error("%s\nTrying again in %d s.", error, wait_s)
            continue
        if state == "restarted":
            log.warning("The embedded database died, and was started again. See %s.", server.log)
        elif state == "stopped" and before != "stopped":
            log.warning(
                "The embedded database was stopped on purpose, so this command waits for it. "
                "`plylab status` starts it again."
            )
        wait_s, before = LOOK_EVERY_S, state
