"""Changes a genuine input a little, by its bytes or by its structure."""

import base64
import json
import re
import string
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal


class Members(list):
    """A JSON object as a list of [name, value], so that a name can come twice."""


class Literal(str):
    """JSON text that is written as it stands."""


_TOKENS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'\\,;:|{}[]=+-_.0919#*`<>\x1a\x1e\x7f\x80\xc3\xff"),
    *(b"\r\n", b"\n\n", b'""', b"\xef\xbb\xbf", b"\xff\xfe", b"\xed\xa0\x80", b"\xc0\xaf"),
    *(b"null", b"\\u0000", b"\\ud800", b"1e999", b"9" * 30, b"9" * 5000, b"[" * 2000),
    *(b"<!--", b"-->", b"\n- ", b"\n## ", b"\n```\n", b"&#55296;", b"&#0;", b"sep=", b"> " * 200),
    *(each.encode() for each in ("—", "\u2028", "\u0301", "٣", "²", "年", "İ", "😀")),
]
_STRINGS = [
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "a\udfffb",
        "\n",
        "*",
        "$in",
        ".",
        "-1",
        "0",
        "true",
        "٣",
        "x" * 513,
    ),
    *("user", "system", "tool", "tool:", "rule", "task", "tenant", "erased", "paused", "free"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2026-02-30", "1/2/03", "9" * 400),
]
_NUMBERS = [0, 1, -1, 2, 0.5, 1e308, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63), 2**64, 10**400]
_LITERALS = ["NaN", "-Infinity", "1e999", "1e-999", "-0", "01", "9" * 5000]
_ALPHABET = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_DEPTHS = (31, 33, 65, 400, 900, 5000)


def mutate_bytes(random, data):
    changed = data
    while changed == data:
        for _ in range(random.choice((1, 1, 1, 2, 4))):
            changed = _one_byte_change(random, changed)
    return changed


def _one_byte_change(random, data):
    at = random.choice((0, len(data), *(random.randint(0, len(data)) for _ in range(14))))
    end = at + random.choice((1, 1, 2, 8, 64))
    lines = data.splitlines(keepends=True) or [b""]
    line, other = random.randrange(len(lines)), random.randrange(len(lines))
    match random.randrange(11):
        case 0 | 1:
            flipped = bytes(byte ^ 1 << random.randrange(8) for byte in data[at : at + 1])
            return data[:at] + flipped + data[at + 1 :]
        case 2:
            return data[:at] + data[end:]
        case 3:
            return data[:at]
        case 4:
            return data[:at] + data[at:end] * random.choice((2, 3, 300)) + data[end:]
        case 5 | 6:
            return data[:at] + random.choice(_TOKENS) + data[random.choice((at, end)) :]
        case 7:
            del lines[line]
        case 8:
            lines.insert(other, lines[line])
        case 9:
            lines[line], lines[other] = lines[other], lines[line]
        case _:
            words = list(re.finditer(rb"[\w+/=]+" if random.random() < 0.5 else rb"\d+", data))
            if words:
                word = random.choice(words)
                new = _respelt(random, word[0].decode()).encode(errors="surrogatepass")
                return data[: word.start()] + new + data[word.end() :]
    return b"".join(lines)


def mutate_text(random, text):
    data = mutate_bytes(random, text.encode(errors="surrogatepass"))
    return data.decode(errors="surrogateescape")


def _respelt(random, word):
    """Mostly what a lenient reader of base64, hex or numbers would take for the same value."""
    body = word.rstrip("=")
    last = _ALPHABET[_ALPHABET.find(body[-1:]) ^ 1]
    spellings = (
        *[body[:-1] + last + word[len(body) :]] * 3,
        *(body, f"{word}=", word.replace("+", "-").replace("/", "_"), f"{word[:4]}\n{word[4:]}"),
        *(word.upper(), f"0{word}", f"+{word}", f"-{word}", f"{word} ", f"{word[:1]}_{word[1:]}"),
        *(str(random.randrange(12)), str(random.choice(_NUMBERS)), "9" * 15, "9" * 18),
    )
    return random.choice(spellings)


def parse(text):
    return json.loads(text, object_pairs_hook=lambda pairs: Members(map(list, pairs)))


def write(value):
    if isinstance(value, Members):
        return "{" + ",".join(f"{json.dumps(name)}:{write(each)}" for name, each in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(write, value)) + "]"
    return value if isinstance(value, Literal) else json.dumps(value)


def _places(value):
    """Each value within, as its container and its index there."""
    if isinstance(value, list):
        for index in range(len(value)):
            yield value, index
            yield from _places(_held(value, index))


def _held(container, index):
    return container[index][1] if isinstance(container, Members) else container[index]


def _copy(value):
    return type(value)(map(_copy, value)) if isinstance(value, list) else value


def _odd_string(random):
    return "\ud800" if random.random() < 0.15 else random.choice(_STRINGS)


def _restructure(random, roots, other_value):
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        if not (places := list(_places(roots))):
            return
        container, index = random.choice(places)
        old, is_object = _held(container, index), isinstance(container, Members)
        donor = random.choice(places)
        name = container[index][0] if is_object else None
        new = _copy(_held(*donor)) if random.random() < 0.2 else other_value(random, old)
        match random.randrange(10):
            case 0:
                del container[index]
            case 1:
                # Before the genuine one too, since most parsers keep the last.
                twin = random.choice((_copy(old), new))
                container.insert(index + random.randrange(2), [name, twin] if is_object else twin)
            case 2 | 3 if is_object:
                names = [each[at][0] for each, at in places if isinstance(each, Members)]
                fresh = random.choice((random.choice(names), _odd_string(random), name.upper()))
                if random.random() < 0.5:
                    container.append([fresh, new])
                else:
                    container[index][0] = fresh
            case 4 if random.random() < 0.3:
                random.shuffle(container)
            case _:
                container[index] = [name, new] if is_object else new


def _other_json(random, old):
    if random.random() < 0.5:
        if type(old) is int and abs(old) < 2**64:
            near = (f"{old}.0", f"{old}.00000000000000000001", f"{old}e0")
            return random.choice((old + 1, old - 1, str(old), bool(old), *map(Literal, near)))
        if type(old) is str:
            return random.choice((_respelt, mutate_text, _mutate_encoded))(random, old)
    depth = random.choice(_DEPTHS)
    nested = ("[" * depth + "]" * depth, '{"a":' * depth + "1" + "}" * depth)
    return random.choice(
        random.choice(
            (
                _STRINGS,
                _NUMBERS,
                [*map(Literal, (*_LITERALS, *nested))],
                (None, True, False, [], Members(), [_copy(old)], Members([["id", _copy(old)]])),
            )
        )
    )


def _mutate_encoded(random, text):
    with suppress(ValueError):
        return base64.b64encode(mutate_bytes(random, base64.b64decode(text))).decode()
    return text + _odd_string(random)


def mutate_json(random, text, *, lines=False):
    """Gives bytes. With `lines`, the text is JSON Lines."""
    if random.random() < 0.35:
        return mutate_bytes(random, text.encode())
    roots = [*map(parse, text.splitlines() if lines else [text])]
    _restructure(random, roots, _other_json)
    return "".join(write(root) + "\n" * lines for root in roots).encode()


def _other_python(random, old):
    if random.random() < 0.8:
        return _other_json(random, old)
    loop = {}
    loop["again"] = loop
    times = datetime.min, datetime(2026, 1, 1, tzinfo=UTC)  # noqa: DTZ901
    odd = (b"\xff", {1}, (1, 2), object(), Decimal("NaN"), 1j, 10**5000, {1: 2}, {None: 2}, len)
    return random.choice((*odd, *times, loop, range(3), {(1, 2): 3}))


def _to_python(value):
    if isinstance(value, Members):
        return {name: _to_python(each) for name, each in value}
    if isinstance(value, list):
        return [*map(_to_python, value)]
    if not isinstance(value, Literal):
        return value
    if value[0] not in "[{":
        return float(value)
    nested = 1
    for _ in range(value.count(value[0])):
        nested = [nested] if value[0] == "[" else {"a": nested}
    return nested


def mutate_value(random, value):
    """For an argument: the result may hold what JSON cannot, such as bytes or a loop."""
    roots = [parse(json.dumps(value))]
    _restructure(random, roots, _other_python)
    return _to_python(roots[0]) if roots else None
