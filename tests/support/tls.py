"""A certificate authority that the runtimes under test trust."""

import atexit
import functools
import os
import tempfile
from pathlib import Path

import trustme


@functools.cache
def authority() -> trustme.CA:
    return trustme.CA()


@functools.cache
def authority_file() -> Path:
    handle, name = tempfile.mkstemp(prefix="hookspin-ca-", suffix=".pem")
    with os.fdopen(handle, "wb") as file:
        file.write(authority().cert_pem.bytes())
    atexit.register(os.unlink, name)
    return Path(name)


def loopback_certificate(issuer: trustme.CA | None = None) -> trustme.LeafCert:
    return (issuer or authority()).issue_cert("localhost", "127.0.0.1")
