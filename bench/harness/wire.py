"""The framing of Kubernetes' protobuf: enough to put encoded objects into lists and events."""

from collections.abc import Sequence

CONTENT_TYPE = "application/vnd.kubernetes.protobuf"
_MAGIC = b"k8s\0"


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _head(number: int, length: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(length)


def _field(number: int, payload: bytes) -> bytes:
    return _head(number, len(payload)) + payload


def _split(message: bytes, number: int) -> tuple[bytes, bytes, bytes]:
    """What precedes a field, its payload, and what follows. The fields up to it must be length-delimited."""
    start = 0
    while True:
        position, length, shift = start + 1, 0, 0
        while shift == 0 or message[position - 1] & 0x80:
            length |= (message[position] & 0x7F) << shift
            position, shift = position + 1, shift + 7
        if message[start] >> 3 == number:
            return message[:start], message[position : position + length], message[position + length :]
        start = position + length


def _served(stored: bytes, version: int) -> bytes:
    """An object as etcd holds it, given the resourceVersion that the server would add."""
    _, metadata, rest = _split(_split(stored[len(_MAGIC) :], 2)[1], 1)
    before, _, after = _split(metadata, 6)
    return _field(1, before + _field(6, b"%d" % version) + after) + rest


def list_item(stored: bytes, version: int) -> bytes:
    return _field(2, _served(stored, version))


def list_of(kind: str, version: int, items: Sequence[bytes]) -> bytes:
    metadata = _field(1, _field(2, b"%d" % version))
    length = len(metadata) + sum(map(len, items))
    return b"".join([_MAGIC, _field(1, _field(2, f"{kind}List".encode())), _head(2, length), metadata, *items])


def event(kind: str, stored: bytes, version: int) -> bytes:
    envelope = _MAGIC + _field(2, _served(stored, version))
    frame = _field(1, kind.encode()) + _field(2, _field(1, envelope))
    return len(frame).to_bytes(4, "big") + frame
