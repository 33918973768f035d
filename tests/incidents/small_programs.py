"""usage: small_programs.py TALLY PROGRAM [ARGUMENT...]

Workloads for which no common program will do. Each adds a byte to the file TALLY for each piece of
work.
"""

import contextlib
import ctypes
import fcntl
import mmap
import os
import random
import socket
import struct
import sys
import threading
import time
from pathlib import Path

_TALLY = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def _count():
    os.write(_TALLY, b".")


def _repeat(job, threads=1):
    def loop():
        while True:
            job()

    for _ in range(int(threads) - 1):
        threading.Thread(target=loop).start()
    loop()


def _burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def compute(processes=1, busy_seconds=0.005, pause_seconds=0):
    def job():
        _burn(float(busy_seconds))
        _count()
        if float(pause_seconds):
            time.sleep(float(pause_seconds) * random.uniform(0.5, 1.5))

    for _ in range(int(processes) - 1):
        if os.fork() == 0:
            break
    _repeat(job)


def hold_memory(mebibytes):
    with mmap.mmap(-1, int(mebibytes) << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
        _count()
        time.sleep(3600)


def grow(mebibytes):
    """As a heap does between two collections of garbage."""
    def job():
        with contextlib.ExitStack() as heap:
            for _ in range(int(mebibytes) // 4):
                heap.enter_context(
                    mmap.mmap(-1, 4 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
                time.sleep(0.02)
            _count()

    _repeat(job)


def hold_lock(kind, path, seconds, pause_seconds):
    lock = {"flock": fcntl.flock, "fcntl": fcntl.lockf}[kind]

    def job():
        with open(path, "w") as file:
            lock(file, fcntl.LOCK_EX)
            _count()
            time.sleep(float(seconds))
        time.sleep(float(pause_seconds))

    _repeat(job)


def share_mutex(threads):
    mutex = threading.Lock()

    def job():
        with mutex:
            time.sleep(0.01)
        _count()

    _repeat(job, threads)


def append(path):
    def job():
        with open(path, "a") as file:
            file.write("line\n")
        _count()
        time.sleep(0.005)

    _repeat(job)


def ping_redis(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        _repeat(lambda: (connection.sendall(b"PING\r\n"), connection.recv(99), _count(),
                         time.sleep(0.001)))


def fetch(port, threads):
    def job():
        with contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", int(port)), timeout=1) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            if b" 200 " in connection.makefile("rb").read():
                _count()
        time.sleep(0.005)

    _repeat(job, threads)


def hold_connections(port, count):
    with contextlib.ExitStack() as stack:
        for _ in range(int(count)):
            stack.enter_context(socket.create_connection(("127.0.0.1", int(port)))).sendall(b"G")
        _count()
        time.sleep(3600)


def serve(port, delay_file):
    """One request at a time, after the number of seconds that is in the file."""
    def job():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            connection.recv(4096)
            time.sleep(float(Path(delay_file).read_text() or 0))
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            _count()

    with socket.create_server(("127.0.0.1", int(port)), backlog=4) as listener:
        _count()
        _repeat(job)


def await_io_uring():
    """Waits for a read that never ends, as an idle server does."""
    setup, enter, op_read, sqes_offset, getevents = 425, 426, 22, 0x10000000, 1
    libc = ctypes.CDLL(None, use_errno=True)
    parameters, buffer = ctypes.create_string_buffer(120), ctypes.create_string_buffer(1)
    ring = libc.syscall(setup, 1, parameters)
    if ring < 0:
        raise OSError(ctypes.get_errno(), "io_uring_setup")
    (tail,) = struct.unpack_from("I", parameters, 44)
    struct.pack_into("BBHiQQI", mmap.mmap(ring, 64, offset=sqes_offset), 0, op_read, 0, 0,
                     os.pipe()[0], 0, ctypes.addressof(buffer), 1)
    struct.pack_into("I", mmap.mmap(ring, tail + 4), tail, 1)
    _count()
    libc.syscall(enter, ring, 1, 1, getevents, None, 0)


globals()[sys.argv[2]](*sys.argv[3:])
