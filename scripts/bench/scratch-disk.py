#!/usr/bin/env python3
"""scratch-disk.py KIB FILE... -- COMMAND...

Runs the command with copies of the files in ./disk, on a disk with that read-ahead. It needs root.
The disk is a loop device that exists only meanwhile and that only the command sees mounted, so no
other program's reads change.
"""
import contextlib
import errno
import fcntl
import itertools
import os
import subprocess
import sys
import tempfile
import time

LOOP_CTL_ADD = 0x4C80
LOOP_CTL_REMOVE = 0x4C81
SPARE_MIB = 128

# With the image read directly, no second page cache keeps the files warm.
SCRIPT = """
device=$1 image=$2 kib=$3
shift 3
mkfs.ext4 -q -b 4096 -E nodiscard "$image"
losetup --direct-io=on "$device" "$image"
trap 'losetup -d "$device"' EXIT
mkdir -p disk
mount "$device" disk
blockdev --setra $((kib * 2)) "$device"
while [ "$1" != -- ]; do cp "$1" disk; shift; done
shift
"$@"
"""


def remove_device(control, number):
    # It stays busy for a moment, until the kernel has torn down the command's mounts.
    for _ in range(100):
        with contextlib.suppress(OSError):
            return fcntl.ioctl(control, LOOP_CTL_REMOVE, number)
        time.sleep(0.1)
    sys.exit(f"/dev/loop{number}: still in use. Detach it with `losetup -d`.")


@contextlib.contextmanager
def new_loop_device():
    with open("/dev/loop-control") as control:
        for number in itertools.count(100):
            try:
                fcntl.ioctl(control, LOOP_CTL_ADD, number)
                break
            except OSError as error:
                if error.errno != errno.EEXIST:
                    raise
        try:
            yield f"/dev/loop{number}"
        finally:
            remove_device(control, number)


def main(kib, *words):
    if os.geteuid():
        sys.exit("bench: a scratch disk needs root. Leave READ_AHEAD_KIB unset.")
    files_mib = sum(map(os.path.getsize, words[:words.index("--")])) >> 20
    with tempfile.NamedTemporaryFile(dir=".") as image, new_loop_device() as device:
        os.posix_fallocate(image.fileno(), 0, (files_mib * 5 // 4 + SPARE_MIB) << 20)
        return subprocess.call(
            ["unshare", "--mount", "sh", "-euc", SCRIPT, "sh", device, image.name, kib, *words])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
