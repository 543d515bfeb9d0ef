"""What a reader takes a document to say. It is *altered* if that is not what the original says.

This shares no code with the ledger. Only these leave the meaning alone:

- in JSON: white space, the order of members, and another spelling of the same string or number;
- in a note: the order and repetition of signature lines, and lines by keys that the reader does not
  trust, which the standard says to skip;
- in a bundle: a byte order mark, empty lines, and a disclosed record taken out, count and all.

So a repeated or added member alters it, and so does any other spelling of base64.
"""

import base64
import json
from decimal import Decimal


def of_note(note, keys):
    text, _, signatures = note.rpartition("\n\n")
    trusted = {tuple(key.split("+")[:2]) for key in keys}

    def is_trusted(line):
        _, name, signature = line.split(" ")
        return (name, base64.b64decode(signature)[:4].hex()) in trusted

    return text, frozenset(filter(is_trusted, signatures.removesuffix("\n").split("\n")))


def of_json(document, keys=()):
    def members(pairs):
        read = [
            (name, of_note(v, keys) if keys and name == "checkpoint" else v) for name, v in pairs
        ]
        return tuple(sorted(read, key=lambda pair: pair[0]))

    def number(literal):
        # Tagged, or 1 would equal true.
        return "number", Decimal(literal)

    return json.loads(document, object_pairs_hook=members, parse_int=number, parse_float=number)


def of_bundle(bundle, keys):
    """Its header and entries, and apart from them each disclosed record with its entry's place."""
    lines = bundle.decode("utf-8-sig").split("\n")
    header, *rest = (of_json(line, keys) for line in lines if line.strip(" \t\r"))
    entries, disclosed = [], []
    for line in rest:
        if "record" in dict(line):
            disclosed.append((len(entries), line))
        else:
            entries.append(line)
    count = ("disclosed", ("number", len(disclosed)))
    is_counted = header.count(count) == 1 and len(set(disclosed)) == len(disclosed)
    return ([each for each in header if each != count], entries, is_counted), set(disclosed)
