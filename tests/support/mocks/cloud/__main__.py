"""python3 -m cloud CLOUD FOLDER: serves until SIGTERM.

It prints the variables for a client, and CLOUD_CONTROL_URL, and then closes its output. A POST of
NUL-terminated words to that URL calls the method of Mock that the first one names.
"""

import inspect
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

from .mock import Mock
from .web import Record, Request


def control(mock: Mock, connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as reader:
        request = Request(connection, reader, Record("control", 0, 0), len)
        request.read_start()
        name, *words = request.body.decode().split("\0")[:-1]
        method = getattr(mock, name)
        types = [each.annotation for each in inspect.signature(method).parameters.values()]
        try:
            result = method(*(convert(word) for convert, word in zip(types, words)))
        except ValueError as error:
            request.answer(400, f"{error}\n".encode())
        else:
            request.answer(200, b"" if result is None else result)


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with Mock(sys.argv[1], Path(sys.argv[2])) as mock:
        variables = mock.environment | {"CLOUD_CONTROL_URL": mock.listen(partial(control, mock))}
        with output:
            output.writelines(f"{name}={value}\n" for name, value in variables.items())
        signal.sigwait([signal.SIGTERM])


main()
