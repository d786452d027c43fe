"""Seeded ways to damage a file. Most keep its outer syntax, so that the reader gets far in."""

import io
import json
import re
import struct
import zipfile
import zlib

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import Message
from support import need

from npu_mlir.runtime import npum

NUMBERS = [0, 1, 2, 3, 4, 7, -1, -2, -9, 255, 1 << 16, (1 << 31) - 1, -(1 << 31)]
WORDS = ["", "nan", "1e99", "0.5", "true", '"x"', "[]", "{}", "[[1]]", "\u00e9", "9" * 30]
VALUES = [None, True, "", "O", "x", [], [[]], {}, -1, 0, 1.5, 1 << 70]
UNREAD_FIELDS = ["stripped_op_list", "object_graph_def"]  # most of a meta graph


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
            tokens[rng.choice([at, rng.choice(numbers or [at])])] = rng.choice(WORDS)
        case 4:
            lines = content.split(b"\n")
            lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines)])
            return b"\n".join(lines)
        case _:
            at = rng.choice(numbers or [at])
            tokens[at] = re.sub(r"^-?\d+", str(rng.choice(NUMBERS)), tokens[at])
    return "".join(tokens).encode()


def damaged_proto(kind, content, rng):
    if rng.randrange(6) == 0:
        return damaged_bytes(content, rng)
    return _damaged_fields(kind, content, rng)


def _damaged_fields(kind, content, rng):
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
        if field.type == field.TYPE_MESSAGE and field.name not in UNREAD_FIELDS:
            if hasattr(value, "keys"):
                parts = [value[key] for key in sorted(value)]
            else:
                parts = [value] if isinstance(value, Message) else value
            for part in parts:
                yield from _fields(part) if isinstance(part, Message) else ()


def damaged_description(content, rng):
    sections = npum.read(content, "")
    description = json.loads(zlib.decompress(sections.description))
    if rng.randrange(4) == 0:
        description["ir"] = damaged_text(description["ir"].encode(), rng).decode(errors="replace")
    else:
        _damage_tree(description, rng, skipped="layers")
    packed = zlib.compress(json.dumps(description).encode())
    return npum.write([np.array(sections.weights)], packed, list(map(bytes, sections.plans)))


def damaged_json(content, rng):
    _damage_tree(tree := json.loads(content), rng)
    return json.dumps(tree).encode()


def _damage_tree(tree, rng, skipped=None):
    entries = list(_entries(tree, skipped))
    numbers = [(owner, key) for owner, key in entries if type(owner[key]) is int]
    owner, key = rng.choice(entries)
    match rng.randrange(4):
        case 0:
            del owner[key]
        case 1 if numbers:
            owner, key = rng.choice(numbers)
            owner[key] = rng.choice(NUMBERS)
        case _:
            owner[key] = rng.choice(VALUES)


def _entries(tree, skipped):
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            if key != skipped:
                yield from _entries(tree[key], skipped)


def damaged_text_proto(kind, content, rng):
    if rng.randrange(2):
        return damaged_text(content, rng)
    binary = text_format.Parse(content, kind()).SerializeToString(deterministic=True)
    return str(kind.FromString(_damaged_fields(kind, binary, rng))).encode()


def damaged_array(content, rng):
    """An .npy file, with an edit to its header or with other values."""
    match rng.randrange(4):
        case 0:
            return damaged_bytes(content, rng)
        case 1:
            np.save(file := io.BytesIO(), _other_array(np.load(io.BytesIO(content)), rng))
            return file.getvalue()
    end = content.index(b"\n", 10)
    header = damaged_text(content[10:end].rstrip(), rng) + b"\n"
    return content[:8] + struct.pack("<H", len(header)) + header + content[end + 1 :]


def _other_array(array, rng):
    kind = rng.choice(["?", "i1", "u8", ">f4", "f2", "f8", "c8", "S3"])
    others = [array.T, array[:0], array[1:], array[None], array.flat[0], array * np.nan]
    with np.errstate(all="ignore"):
        return array.astype(kind) if rng.randrange(2) else rng.choice(others)


def damaged_hdf5(content, rng):
    h5py, stream, names = need("h5py"), io.BytesIO(content), []
    if rng.randrange(3) == 0:
        return damaged_bytes(content, rng)
    with h5py.File(stream, "r+") as file:
        file.visit(names.append)
        item = file[name := rng.choice(names)]
        if "model_config" in file.attrs and rng.randrange(3):
            file.attrs["model_config"] = damaged_json(file.attrs["model_config"], rng).decode()
        elif isinstance(item, h5py.Dataset):
            values = item[()]
            del file[name]
            file[name] = _other_array(values, rng)
        elif item.attrs and rng.randrange(2):
            item.attrs[rng.choice(sorted(item.attrs))] = rng.choice(WORDS)
        else:
            del file[name]
    return stream.getvalue()


def damaged_archive(content, rng):
    """A .keras or .npz file, most often with valid checksums over a damaged or missing member."""
    if rng.randrange(4) == 0:
        return damaged_bytes(content, rng)
    ways = {"json": damaged_json, "h5": damaged_hdf5, "npy": damaged_array}
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(new := io.BytesIO(), "w") as z,
    ):
        (victim,) = rng.choices(members := old.infolist(), [m.file_size**0.25 for m in members])
        for member in members:
            if member is not victim:
                z.writestr(member, old.read(member))
            elif rng.randrange(10):
                z.writestr(member, ways[member.filename.rpartition(".")[2]](old.read(member), rng))
    return new.getvalue()
