"""Word lists and splitting that several packages share. A change here changes prompts."""

from __future__ import annotations

import re
import unicodedata

MONTHS = (
    "january february march april may june july august september october november december"
).split()
SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
FUNCTION_WORDS = frozenset(
    """a an the and or but if of to in on at by for with from as into is are was were be been being
    am do does did has have had it its this that these those there he she they we you i his her
    their our your my me him them what which who whom whose when where why how will would can could
    should s""".split()
)

# The characters of scripts that write no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# A character that continues a word. `\w` also takes Markdown's underscores, and those scripts.
IN_WORD = rf"[^\W_{UNSPACED}]"
_WORD = re.compile(rf"[{UNSPACED}]|{IN_WORD}+")
_ACCENT = re.compile("[\u0300-\u036f]")


def split_words(text: str) -> list[str]:
    """Runs of letters and digits. In a script without spaces, each character is a word."""
    return _WORD.findall(text)


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
