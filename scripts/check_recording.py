"""Reads a recording with Python's `mcap`, and holds every message to its schema.

usage: check_recording.py FILE.mcap

It prints the number of messages on each topic as JSON. It needs the packages `mcap`,
`mcap-ros2-support` and `jsonschema`.
"""

import base64
import json
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

PLAIN_TYPES = ("boolean", "string", "number", "integer")
JPEG_START = b"\xff\xd8"


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with no key allowed that it does not list.

    It fails on what Lichtblick cannot parse: an object with no properties, a list of lists, or
    anything that has several types.
    """
    if schema["type"] == "object":
        properties = {name: closed(own) for name, own in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    if schema["type"] == "array" and schema["items"]["type"] != "array":
        return schema | {"items": closed(schema["items"])}
    if schema["type"] not in PLAIN_TYPES:
        raise ValueError(f"a viewer cannot parse {schema}")
    return schema


def checker(schema: Any) -> Callable[[bytes], Any]:
    """A function that fails on a message that does not fit `schema`."""
    if schema.encoding == "ros2msg":
        decode: Callable[[bytes], Any] = DecoderFactory().decoder_for("cdr", schema)
        return decode
    strict = closed(json.loads(schema.data))
    Draft202012Validator.check_schema(strict)
    validator = Draft202012Validator(strict)

    def check(data: bytes) -> None:
        message = json.loads(data)
        validator.validate(message)
        is_image = schema.name == "foxglove.CompressedImage"
        if is_image and not base64.b64decode(message["data"]).startswith(JPEG_START):
            raise ValueError("a picture is no JPEG")

    return check


def main(path: str) -> None:
    counts: Counter[str] = Counter()
    checkers: dict[int, Callable[[bytes], Any]] = {}
    with open(path, "rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            if schema.id not in checkers:
                checkers[schema.id] = checker(schema)
            checkers[schema.id](message.data)
            counts[channel.topic] += 1
    print(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1])
