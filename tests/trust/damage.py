"""Seeded ways to damage a file. Most keep its outer syntax, so that the reader gets far in."""

import json
import re
import struct
import zlib

import numpy as np
from google.protobuf.message import Message

from npu_mlir.runtime import npum

NUMBERS = [0, 1, 2, 3, 4, 7, -1, -2, -9, 255, 1 << 16, (1 << 31) - 1, -(1 << 31)]
WORDS = ["", "nan", "1e99", "0.5", "true", '"x"', "[]", "{}", "[[1]]", "\u00e9", "9" * 30]
VALUES = [None, True, "", "O", "x", [], [[]], {}, -1, 0, 1.5, 1 << 70]


def damaged_bytes(content, rng):
    data, at = bytearray(content), rng.randrange(len(content))
    match rng.randrange(6):
        case 0:
            del data[at:]
        case 1:
            data[at] ^= 1 << rng.randrange(8)
        case 2:
            data[at] = rng.randrange(256)
        case _:  # a small word is a length, an index, a code or an offset
            words = struct.unpack_from(f"<{len(data) // 4}i", data)
            index = rng.choice([i for i, word in enumerate(words) if abs(word) < 4096] or [0])
            struct.pack_into("<i", data, 4 * index, rng.choice(NUMBERS))
    return bytes(data)


def damaged_text(content, rng):
    tokens = re.findall(r"[\w.%-]+|\s+|.", content.decode())
    numbers = [i for i, token in enumerate(tokens) if token.lstrip("-")[:1].isdigit()]
    at = rng.choice([i for i, token in enumerate(tokens) if not token.isspace()])
    match rng.randrange(7):
        case 0:
            return damaged_bytes(content, rng)
        case 1:
            del tokens[at : at + rng.choice([1, 1, 2, 8])]
        case 2:
            tokens[at] = rng.choice(tokens)
        case 3:
            tokens[rng.choice([at, rng.choice(numbers)])] = rng.choice(WORDS)
        case 4:
            lines = content.split(b"\n")
            lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines)])
            return b"\n".join(lines)
        case _:
            at = rng.choice(numbers)
            tokens[at] = re.sub(r"^-?\d+", str(rng.choice(NUMBERS)), tokens[at])
    return "".join(tokens).encode()


def damaged_proto(kind, content, rng):
    if rng.randrange(6) == 0:
        return damaged_bytes(content, rng)
    fields = list(_fields(proto := kind.FromString(content)))
    owner, field, value = rng.choice(fields)
    is_list = hasattr(value, "append")
    if is_list and (field.type == field.TYPE_MESSAGE or rng.randrange(3) == 0):
        if rng.randrange(2):
            value.append(rng.choice(value))
        else:
            del value[rng.randrange(len(value))]
    elif field.type == field.TYPE_MESSAGE or rng.randrange(5) == 0:
        owner.ClearField(field.name)
    else:
        old = value[0] if is_list else value
        new = rng.choice([v for _, f, v in fields if f is field])
        new = rng.choice(new) if is_list else new
        if isinstance(old, int | float) and not field.enum_type:
            new = type(old)(rng.choice(NUMBERS))
        if is_list:
            value[rng.randrange(len(value))] = new
        else:
            setattr(owner, field.name, new)
    return proto.SerializeToString(deterministic=True)


def _fields(message):
    for field, value in message.ListFields():
        yield message, field, value
        if field.type == field.TYPE_MESSAGE:
            if hasattr(value, "keys"):
                parts = [value[key] for key in sorted(value)]
            else:
                parts = [value] if isinstance(value, Message) else value
            for part in parts:
                yield from _fields(part)


def damaged_description(content, rng):
    sections = npum.read(content, "")
    description = json.loads(zlib.decompress(sections.description))
    if rng.randrange(4) == 0:
        description["ir"] = damaged_text(description["ir"].encode(), rng).decode(errors="replace")
    else:
        owner, key = rng.choice(list(_entries(description)))
        if rng.randrange(4):
            owner[key] = rng.choice(VALUES)
        else:
            del owner[key]
    packed = zlib.compress(json.dumps(description).encode())
    return npum.write([np.array(sections.weights)], packed, list(map(bytes, sections.plans)))


def _entries(tree):
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            if key != "layers":
                yield from _entries(tree[key])
