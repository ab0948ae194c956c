"""Uses onset at a terminal, as a person would. The argument picks what to try."""

import os
import pty
import select
import sys
import time


class Terminal:
    def __init__(self):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execvpe("bash", ["bash", "--norc", "-i"], {**os.environ, "PS1": "READY ", "TERM": "xterm"})
        self.unread = b""
        self.expect("READY ")

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.unread:
            if time.monotonic() > deadline:
                sys.exit(f"expected {text!r} in {self.unread!r}")
            if select.select([self.fd], [], [], 0.1)[0]:
                self.unread += os.read(self.fd, 4096)
        self.unread = self.unread.split(text.encode(), 1)[1]

    def type(self, keys, *replies):
        os.write(self.fd, keys.encode())
        for reply in replies:
            self.expect(reply)


def job_control(terminal):
    reader = "onset record sh -c 'test -t 0 && echo ask$((1+1)); read x; echo got-$x'\n"
    terminal.type(reader, "ask2")
    terminal.type("\x1a", "Stopped", "READY ")
    terminal.type("fg\n", "got-$x")
    terminal.type("input\n", "got-input", "onset: recorded", "READY ")

    terminal.type("onset record sh -c 'kill -STOP $$; echo woke$((1+1))'\n", "Stopped", "READY ")
    terminal.type("fg\n", "woke2", "onset: recorded", "READY ")

    loop = "for i in 1 2; do onset record sh -c 'echo run$((1+1)); exec sleep 99'; done\n"
    terminal.type(loop, "run2")
    terminal.type("\x03", "onset: recorded", "READY ")
    terminal.type("echo status=$?\n", "status=130")


def progress(terminal):
    terminal.type("onset record -r 20 sleep 0.05\n", "of 20 runs", "s left", "onset: recorded")
    fresh = "XDG_CACHE_HOME=$PWD/cache onset record $(gcc -print-prog-name=cc1) --version </dev/null\n"
    terminal.type(fresh, "onset: preparing cc1", "%", "onset: recorded")


{"job-control": job_control, "progress": progress}[sys.argv[1]](Terminal())
