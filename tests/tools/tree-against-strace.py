#!/usr/bin/env python3
"""tree-against-strace.py COMMAND...

Records the command under `strace -f`, so that both see the same run, and leaves trace.onset.
Prints each way in which their processes, execs, arguments and ends differ, and then their number.
"""
import json
import pathlib
import re
import signal
import subprocess
import sys
import tempfile


def read_tasks(folder):
    return {int(path.suffix[1:]): path.read_text() for path in pathlib.Path(folder).glob("task.*")}


def count_forks(log):
    calls = re.findall(r"^(?:clone3?|v?fork)\(.* = [1-9]\d*$", log, re.M)
    return sum("CLONE_THREAD" not in call for call in calls)


def story_in_log(log):
    """The arguments of each exec, and then the end."""
    lists = re.findall(r'^execve\("[^"]*", \[(.*?)\], .* = 0$', log, re.M)
    story = [[bytes.fromhex(word.replace("\\x", "")).decode() for word in re.findall('"(.*?)"', each)]
             for each in lists]
    code, name = re.search(r"^\+\+\+ (?:exited with (\d+)|killed by (\w+))", log, re.M).groups()
    return story + [int(code) if code else -signal.Signals[name]]


def story_in_trace(images):
    last = images[-1]
    end = {"exit": last["exit_code"], "signal": -(last["signal"] or 0)}.get(last["end"], last["end"])
    return [image["argv"] for image in images if image["start"] == "exec"] + [end]


def agree(expected, story):
    """A script's arguments follow its interpreter and its path."""
    return (expected and len(expected) == len(story) and expected[-1] == story[-1] and
            all(ours == theirs or ours and ours[2:] == theirs[1:] and ours[1].endswith(theirs[0])
                for theirs, ours in zip(expected[:-1], story)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["onset", "record", "-q", "-e", "none", "--", "strace", "-ff", "-xx", "-s9999",
                        "-e", "trace=process", "-o", folder + "/task"] + sys.argv[1:],
                       stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False)
        logs = read_tasks(folder)
    processes = {}
    for image in json.loads(subprocess.check_output(["onset", "show", "--json"]))["processes"]:
        processes.setdefault(image["pid"], []).append(image)
    tracer = next(iter(processes))
    # strace also starts children of its own, to try the kernel out.
    traced = {pid: images for pid, images in processes.items()
              if pid in logs or tracer not in (pid, images[0]["ppid"])}
    forgets_status = subprocess.call(["kernel-offers", "reaped-status"]) != 0
    for pid, images in traced.items():
        expected = story_in_log(logs[pid]) if pid in logs else None
        # There, only a probe in the process or in its parent can have seen the end.
        if expected and forgets_status and images[-1]["end"] == "unknown" and not images[-1]["probed"]:
            expected[-1] = "unknown"
        if not agree(expected, story_in_trace(images)):
            print(f"{pid}: strace {expected}, onset {story_in_trace(images)}")
    count = 1 + sum(map(count_forks, logs.values()))
    print(f"{count} processes" if count == len(traced) else f"strace {count}, onset {len(traced)}")


main()
