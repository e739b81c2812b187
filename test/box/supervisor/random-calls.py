"""Usage: random-calls.py SEED. Makes random file calls on awkward paths, and prints each outcome and what is left."""

import ctypes
import errno
import os
import random
import shutil
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
pick = random.Random(int(sys.argv[1]))


def path():
    # One ".." at most, and none in a link's target, keeps every call inside the scratch folder.
    parts = pick.choices(["a", "b", "c", "a", "b", "."], k=pick.choice([1, 1, 1, 2, 2, 3]))
    if pick.random() < 0.1:
        parts.insert(pick.randrange(len(parts) + 1), "..")
    start = pick.choice(["", "", "", "", "/proc/self/cwd/", os.getcwd() + "/"])
    return start + "/".join(parts) + pick.choice(["", "", "", "", "", "/"])


def open_and_write(name, flags):
    file = os.open(name, flags, 0o666)
    if flags & (os.O_WRONLY | os.O_RDWR):
        os.write(file, b"x")
    os.close(file)


def rename_with(source, target, flags):
    if libc.renameat2(-100, source.encode(), -100, target.encode(), flags):
        raise OSError(ctypes.get_errno(), "")


def flags():
    extras = [os.O_CREAT, os.O_CREAT, os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW]
    chosen = sum({flag for flag in extras if pick.random() < 0.3}) or pick.choice([0, os.O_DIRECTORY])
    return chosen | pick.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR])


CALLS = [
    lambda: (open_and_write, path(), flags()),
    lambda: (open_and_write, path(), flags()),
    lambda: (os.mkdir, path()),
    lambda: (os.symlink, pick.choice(["a", "b", "c", ".", "a/b"]), path()),
    lambda: (os.link, path(), path()),
    lambda: (os.unlink, path()),
    lambda: (os.rmdir, path()),
    lambda: (rename_with, path(), path(), pick.choice([0, 0, 1, 2])),
    lambda: (os.truncate, path(), 3),
    lambda: (os.chmod, path(), pick.choice([0o700, 0o751])),
    lambda: (os.utime, path(), (1, 2)),
]


def is_nonsense(call, arguments):
    """Such a call fails for several reasons at once, and the supervisor may name another of them than the kernel."""
    if call is open_and_write:
        return arguments[1] & os.O_CREAT and arguments[0].endswith("/")
    return call in (rename_with, os.rmdir) and any(str(word).rstrip("/").endswith(".") for word in arguments)


def show(folder):
    for name in sorted(os.listdir(folder)):
        entry = os.path.join(folder, name)
        found = os.lstat(entry)
        is_folder = stat.S_ISDIR(found.st_mode)
        print(entry, stat.filemode(found.st_mode), "" if is_folder else (found.st_size, found.st_nlink))
        if is_folder:
            show(entry)


top = os.getcwd()
os.umask(0o027)
for _ in range(100):
    os.makedirs("outer/inner")
    os.chdir("outer/inner")
    for _ in range(40):
        call, *arguments = pick.choice(CALLS)()
        try:
            call(*arguments)
            outcome = "ok"
        except OSError as error:
            outcome = "fails" if is_nonsense(call, arguments) else errno.errorcode[error.errno]
        print(call.__name__, str(arguments).replace(top, "TOP"), outcome)
    os.chdir(top)
    show("outer")
    shutil.rmtree("outer")
