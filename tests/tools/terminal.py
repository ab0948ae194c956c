"""Uses onset at a terminal, as a person would.

    terminal.py job-control | progress
    terminal.py run COLUMNS COMMAND...    prints what the command shows on a terminal of that width
    terminal.py complete SCRIPT LINE...   prints each line as bash has it after a Tab
"""

import contextlib
import fcntl
import os
import pty
import select
import shlex
import struct
import sys
import termios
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
        before, self.unread = self.unread.split(text.encode(), 1)
        return before.decode()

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

    # The prompt comes back only once the command has stopped, however long that takes.
    tidy = "sleep 0.3; echo tidy$((1+1)); kill -STOP $$"
    script = f"trap '{tidy}' TSTP; echo ask$((1+1)); until read x; do :; done; echo got-$x"
    terminal.type(f"onset record sh -c {shlex.quote(script)}\n", "ask2")
    for _ in range(2):
        terminal.type("\x1a", "tidy2", "Stopped", "READY ")
        terminal.type("fg\n", "got-$x")
        time.sleep(0.3)
    terminal.type("input\n", "got-input", "onset: recorded", "READY ")

    terminal.type(reader.replace("test -t 0", 'trap "" TSTP'), "ask2")
    terminal.type("\x1a", "^Z")
    terminal.type("input\n", "got-input", "onset: recorded", "READY ")

    # With the command gone, there is nothing to wait for.
    orphan = "onset record --wait-all sh -c '(sleep 0.3; echo left$((1+1)); exec sleep 99) &'\n"
    terminal.type(orphan, "left2")
    terminal.type("\x1a", "Stopped", "READY ")
    terminal.type("kill -9 %%; wait; echo ended$((1+1))\n", "ended2", "READY ")

    loop = "for i in 1 2; do onset record sh -c 'echo run$((1+1)); exec sleep 99'; done\n"
    terminal.type(loop, "run2")
    terminal.type("\x03", "onset: recorded", "READY ")
    terminal.type("echo status=$?\n", "status=130")


def progress(terminal):
    terminal.type("onset record -r 20 sleep 0.05\n", "of 20 runs", "s left", "onset: recorded")
    # The SIGCONT of a closing terminal would leave LeakSanitizer waiting for ever for onset to stop.
    slowly = ("ASAN_OPTIONS=detect_leaks=0 XDG_CACHE_HOME=$PWD/cache "
              "strace -o /dev/null -f -b execve -e inject=fdatasync:delay_enter=600000 onset ")
    terminal.type(slowly + "record calls\n", "onset: preparing calls", "%", "onset: recorded", "READY ")
    terminal.type(slowly + "prepare family\n", "onset: preparing family", "%", "onset: prepared")


def complete(terminal, script, *lines):
    terminal.type(f". {shlex.quote(script)}\n", "READY ")
    terminal.type("""bind -x '"\\C-t": echo "<<"$READLINE_LINE">>"; READLINE_LINE='\n""", "READY ")
    for line in lines:
        terminal.type(line + "\t\x14", "<<")
        print(terminal.expect(">>").strip())
        terminal.expect("READY ")


def run(columns, *command):
    pid, fd = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, int(columns), 0, 0))
        os.execvp(command[0], command)
    shown = b""
    # Reading fails once the command has closed its end.
    with contextlib.suppress(OSError):
        while chunk := os.read(fd, 4096):
            shown += chunk
    sys.stdout.buffer.write(shown.replace(b"\r\n", b"\n"))
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if sys.argv[1] == "run":
    run(*sys.argv[2:])
scenarios = {"job-control": job_control, "progress": progress, "complete": complete}
scenarios[sys.argv[1]](Terminal(), *sys.argv[2:])
