"""The secret from which stand-ins are drawn, and the file that keeps it with the table that translates them back."""

import hashlib
import json
import secrets
from pathlib import Path

import msgspec
from msgspec import Struct as Record

from ..common.files import Inputs, replaced
from ..errors import InputError

VERSION = 1
_SECRET_SIZE = 32


class Key(Record):
    secret: bytes
    stand_ins: dict[str, dict[str, str]] = {}
    """For each kind of thing, the original of each stand-in that has been used."""
    version: int = VERSION

    def draw(self, purpose: str, value: bytes, size: int) -> bytes:
        """Return bytes that look random, and are the same for the same key, purpose and value."""
        return hashlib.shake_256(self.secret + purpose.encode() + b"\0" + value).digest(size)

    def record(self, kind: str, stand_in: str, original: str) -> None:
        if stand_in != original:
            self.stand_ins.setdefault(kind, {})[stand_in] = original


def new_key() -> Key:
    return Key(secrets.token_bytes(_SECRET_SIZE))


def read_key(path: Path) -> Key:
    """Read a key file, or make a new key if there is no such file yet."""
    try:
        key = msgspec.convert(json.loads(path.read_bytes()), Key)
    except FileNotFoundError:
        return new_key()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is no key file that `anonymize --key` wrote: {error}") from error
    if key.version > VERSION:
        raise InputError(f"{path} is a key file of version {key.version}; this rtpslens reads up to {VERSION}")
    if len(key.secret) != _SECRET_SIZE:
        raise InputError(f"{path} is damaged: its secret has {len(key.secret)} bytes, and must have {_SECRET_SIZE}")
    return key


def write_key(key: Key, path: Path) -> None:
    """Only the owner may read the file."""
    with replaced(path, Inputs()) as file:
        file.write(json.dumps(msgspec.to_builtins(key), indent=2, sort_keys=True) + "\n")
