"""A script that runs a command, and ends all of its processes when it exits or when standard input closes.

The pipe closes however the campaign ends, so not even a kill leaves a simulator running.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil


def main(command: list[str]) -> int:
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        return 127

    def end() -> None:
        # The tree holds those that left the group, and the group those whose parent is gone.
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)

    closed = threading.Event()

    def watch() -> None:
        os.read(0, 1)
        closed.set()
        end()

    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    end()
    if status < 0 and not closed.is_set():
        print(f"Ended by {signal.strsignal(-status) or 'a signal'}.", file=sys.stderr)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
