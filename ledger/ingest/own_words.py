"""Tells what a person says from what they quote or paste. It goes by form, so it can be wrong."""

import re
from collections.abc import Iterator

_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our|remember)\b|我|咱|本人|记住", re.IGNORECASE)
_QUOTED = re.compile(
    r""""[^"]{1,4000}" | “[^“”]{1,4000}” | 「[^「」]{1,4000}」 | 『[^『』]{1,4000}』
      | «[^«»]{1,4000}» | `[^`\n]{1,4000}`
      | (?<!\w)['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=[a-z])){1,1000}['’](?!\w)
    """,
    re.VERBOSE,
)
_FENCED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?:\s[^<>]{0,500})?>")
# A line that is quoted as in mail, or that is written as a context writes a memory.
_LINE = re.compile(r"^[ \t]*[>|].*|^.*?\b[0-9a-f]{24}\b.*", re.MULTILINE)
_HANDED_OVER = re.compile(
    r"""(?: \b(?:translate|proofread|rewrite|rephrase|paraphrase|summari[sz]e|edit|polish|correct
              |wrote|writes|said|says|texted|posted|replied|reads|pasted?|forwarded)\b
          | \b(?:this|the|following|an?|his|her|their)\ (?:\w+\ )?
            (?:e-?mail|letter|article|text|post|review|story|essay|transcript|passage|paragraph
              |sentence|message|document|poem|script)\b
          | 翻译|润色|改写|校对|总结|转发|写道|原文|这段|这篇|这封|这句|邮件|(?<![我来])说(?=[:：])
        )[^\n:：.。!！]{0,60}(?::(?![\d/])|：)
      | ^-{2,}\ ?(?:forwarded|original)\ message | ^from:\ .*\n(?:to|sent|date|subject):
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|(?<=\S)[.!?](?=\w))+[.!?。！？]*")
# No stored text holds a lone surrogate.
_GAP = "\ud800"
_GAP_NEXT = re.compile(rf"\s*{_GAP}")
_ENDINGS = ".!。！ "


def own_words(text: str) -> str:
    """The text, with a line break in place of each passage that is someone else's."""
    text = _LINE.sub(_GAP, _without_tagged(_FENCED.sub(_GAP, text)))
    # A quoted word or title is part of the speaker's own sentence.
    text = _QUOTED.sub(lambda found: _GAP if _FIRST_PERSON.search(found[0]) else found[0], text)
    for found in _HANDED_OVER.finditer(text):
        # Unless what it introduces was marked off, nothing says where that ends.
        if not _GAP_NEXT.match(text, found.end()):
            text = text[: found.start()]
            break
    text = _HANDED_OVER.sub(_GAP, text)
    return text.replace(_GAP, "\n")


def _without_tagged(text: str) -> str:
    tags = list(_TAG.finditer(text))
    ends = {tag[2]: tag.end() for tag in tags if tag[1]}
    kept, at = [], 0
    for tag in tags:
        if not tag[1] and at <= tag.start() < ends.get(tag[2], 0):
            kept.append(text[at : tag.start()])
            at = ends[tag[2]]
    return _GAP.join([*kept, text[at:]])


def sentences(text: str) -> Iterator[str]:
    return filter(None, (found[0].strip() for found in _SENTENCE.finditer(text)))


def without_ending(text: str) -> str:
    """A question mark stays: a question states nothing."""
    return text.rstrip(_ENDINGS)
