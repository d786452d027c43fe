"""Serves the commands from forks of one process, since lit's time is otherwise all start-up.

Usage: python warm_tools.py FOLDER. It writes a stand-in for each command there, and says "ready".
"""

import gc
import json
import os
import socket
import socketserver
import sys
from importlib.metadata import entry_points
from pathlib import Path

TOOLS = ("npu-opt", "npu-translate", "filecheck")
CLIENT = """#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    message = json.dumps([os.getcwd(), dict(os.environ), *sys.argv])
    socket.send_fds(server, [message.encode()], [0, 1, 2])
    sys.exit(int(server.recv(8)))
"""


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def __init__(self, address):
        super().__init__(address, None)
        scripts = entry_points(group="console_scripts")
        self.tools = {name: scripts[name].load() for name in TOOLS}

    def finish_request(self, request, _):
        message, streams, *_ = socket.recv_fds(request, 1 << 16, 3)
        folder, environment, *sys.argv = json.loads(message)
        os.environ.update(environment)
        os.chdir(folder)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww", (-1, -1, 1))
        try:
            status = self.tools[Path(sys.argv[0]).name]()
        except SystemExit as stop:
            status = stop.code
        sys.stdout.flush()
        request.sendall(b"%d" % (status or 0))


if __name__ == "__main__":
    server = Server(address := f"{sys.argv[1]}/socket")
    for name in TOOLS:
        (client := Path(sys.argv[1], name)).write_text(
            CLIENT.format(python=sys.executable, address=address)
        )
        client.chmod(0o700)
    gc.freeze()
    print("ready", flush=True)
    server.serve_forever()
