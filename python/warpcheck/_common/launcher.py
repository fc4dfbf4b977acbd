"""`launcher.py COMMAND...`: the first process of a sandbox. It asks a fork server for the command's process.

It hands the server the sandbox's namespaces, and the descriptors and the environment that the command would
get. Where no process comes of that, it starts the command itself. Either way it ends as the program does.
It runs by its path with no site packages, and so starts in milliseconds. fork_server.py is the other side.
"""

import marshal
import os
import socket
import sys

SERVER = 5  # The descriptors below it are the program's.
NAMESPACES = ("mnt", "pid", "net", "ipc", "uts", "cgroup", "user")


def _forked(command: list[str]) -> int:
    """The program's process id, once it is a child of this process. 0 if there is none."""
    ours, theirs = socket.socketpair()
    with ours:
        # The program cannot start before its request is sent, and by then nothing here reaches the server.
        with socket.socket(fileno=SERVER) as server, theirs:
            socket.send_fds(server, [b"!"], [theirs.fileno()])
        namespaces = [os.open(f"/proc/self/ns/{name}", os.O_RDONLY) for name in NAMESPACES]
        socket.send_fds(ours, [b"!"], [*range(SERVER), *namespaces])
        ours.sendall(marshal.dumps((command[1:], dict(os.environb), os.getcwdb())))
        ours.shutdown(socket.SHUT_WR)
        return int(ours.makefile("rb").read() or 0)


def main(command: list[str]) -> int:
    try:
        program = _forked(command)
    except OSError:  # The server has gone.
        program = 0
    program = program or os.posix_spawn(command[0], command, os.environ)
    os.closerange(3, 64)
    while (ended := os.wait())[0] != program:
        pass
    # A signal is told as bubblewrap tells it.
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
