"""Text as a list of words, numbers and signs, in any script."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from anyascii import anyascii

from unrot.core.sentences import split_sentences
from unrot.core.words import UNSPACED

_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"  # `\w` lacks Indic vowel signs
_TOKEN = re.compile(
    r"(?P<clock>(?<![\d:.,])(?:[01]?\d|2[0-3])"
    r"(?:(?::[0-5]\d)? ?[apAP]\.?[mM]\b|:[0-5]\d(?![\d:])))"
    r"|(?P<number>\b\d(?:\.\d+)?[eE][+-]?\d\d?\b(?!-)"
    r"|(?<![\d/.,])[1-9]/(?:[2-9]|10|16)(?![\d/]|[.,]\d)"  # a common fraction
    r"|\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?P<ordinal>(?:st|nd|rd|th|er)\b)?"
    rf"|(?:[A-Z]\.){{2,}}|[a-z]{{2,}}(?=[A-Z][a-z])|{_LETTER}+(?:\+\+|#(?!\w))?"
    rf"|[{UNSPACED}%$€£¥₹₽₩°<>≤≥\u2600-\u27bf\U0001f300-\U0001faff]"
)
_READ_AT_EACH_END = 4_000  # characters
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
# Marks that a reader skips. They are removed in this order.
_MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (
            r"(?<=\S) ?(?:\[\^?(?:\w+ ?)?\d+(?:[,–-] ?\d+)*\^?\](?:\([^()\s]*\))?"  # citations
            r"|【[^【】]*†.*?】)",
            "",
        ),
        (r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}|<answer>\s*([^<]*)</answer>", r"\nAnswer: \1\2\n"),
        (r"\\(?:d?frac)\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2"),
        (r"\\(?:text|mathbf|mathrm|textbf)\{([^{}]*)\}|\{(,)\}|\\([%$])", r"\1\2\3"),
        (r"\\approx", "≈"),
        (r"(?<=\d)\+(?![\w+(]| ?[\d$])", " or more"),
        (r"百分之([\d.]+|[零一二三四五六七八九十百]+)", r"\1%"),
        (r"\\times", "×"),
        (r"</?[a-z_]+>|<\|\w+\|>|\*\*|__|`|\\[()\[\]]|[\u064b-\u0652]", ""),
        (r"^[ \t]*(?:[-*•>#]+|\d{1,2}[.)]) +(?=\S)(?=.*\n|(?<!\d[.)] ))|(?<=\n)\d\d?[.)] ", "• "),
        (r"\b([Cc])an(?:['’]t| not)\b", r"\1annot"),
        (r"\bwon['’]t\b", "will not"),
        (r"n['’]t\b", " not"),
    )
]
_FOOTNOTE = re.compile(r"(?<=[^\W\d]{3})[¹²³⁴-⁹]+|(?<=[\d.])[¹²³⁴-⁹]+")
_SAME_SIGNS = str.maketrans("−٫٬٪‑⁄", "-.,%-/")
_CLAUSE_BREAK = re.compile(r"[,;:()、،—]| [-–] ")


@dataclass(slots=True)
class Token:
    text: str
    word: str  # in lower case
    gap: str  # the spaces and punctuation before it
    sentence: int
    clause: int
    in_brackets: bool
    kind: str  # "word", "number", "ordinal" or "clock"
    written: str  # `text`, with the ending of an ordinal

    @property
    def key(self) -> str:
        """Equal for spellings that differ in accents or alphabet."""
        if self.word.isascii() or self.is_unspaced or not self.word.isalpha():
            return self.word
        return anyascii(self.word).replace("'", "")

    @property
    def is_unspaced(self) -> bool:
        return bool(_IS_UNSPACED.match(self.text))

    @property
    def is_capitalized(self) -> bool:
        return self.text[0].isupper()


def without_markup(text: str) -> str:
    """The text as a reader sees it. Of a very long one, only the start and the end."""
    if len(text) > 2 * _READ_AT_EACH_END:
        text = f"{text[:_READ_AT_EACH_END]}\n{text[-_READ_AT_EACH_END:]}"
    text = unicodedata.normalize("NFKC", _FOOTNOTE.sub("", text)).translate(_SAME_SIGNS)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text


def tokenize(text: str) -> list[Token]:
    tokens: list[Token] = []
    gap, clause = "", 0
    lines = text.splitlines(keepends=True)
    for number, sentence in enumerate(s for line in lines for s in split_sentences(line, 2_000)):
        end, clause = 0, clause + 1
        depth = gap.count("(") > gap.count(")")
        for found in _TOKEN.finditer(sentence):
            between, end = sentence[end : found.start()], found.end()
            if "(" in between or ")" in between:
                depth = between.rfind("(") > between.rfind(")")
            clause += bool(_CLAUSE_BREAK.search(between))
            kind = found.lastgroup or "word"
            written = found["number"] or found[0]
            word = (
                _time_of_day(written) if kind == "clock" else written.replace("İ", "I").casefold()
            )
            word = word.replace(".", "") if kind == "word" else word
            tokens.append(
                Token(written, word, gap + between, number, clause, depth, kind, found[0])
            )
            gap = ""
        gap += sentence[end:]
    return tokens


def _time_of_day(written: str) -> str:
    hour, minute, *_ = *map(int, re.findall(r"\d+", written)), 0
    if written[-1] in "mM":
        hour = hour % 12 + 12 * ("p" in written.lower())
    return f"{hour}:{minute:02}"
