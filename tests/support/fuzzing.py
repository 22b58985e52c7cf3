"""Damage for byte strings, and a way to feed them to a program that was built with sanitizers."""

import subprocess

from support.running import SANITIZED, compile_c


def mutated(rng, data, special=b""):
    """After one to three edits. `special` holds the bytes that mean something to the parser."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        byte = bytes([rng.choice([0, 255, rng.randrange(256), *special])])
        removed, added = rng.choice(
            [
                (1, byte),
                (1, byte),
                (0, byte),
                (1, b""),
                (len(data), b""),
                (0, rng.randbytes(rng.randrange(60))),
            ]
        )
        data[at : at + removed] = added
    return bytes(data)


def sanitized(program, *arguments):
    """Builds the program, and returns a function from its input to its output."""
    compile_c("gcc", *SANITIZED, *arguments, "-o", program)

    def run(stream):
        done = subprocess.run([program], input=stream, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode()[:3000]
        return done.stdout

    return run
