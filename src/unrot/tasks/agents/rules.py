"""Standing rules that only the last request tests, with patterns that check the reply."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass
from typing import Literal

from unrot.tasks.drawing import ADJECTIVES, NOUNS, invented_names

RuleKind = Literal["port", "signature", "command", "branch", "subject", "folder"]

_TOPICS = "login billing search export signup upload".split()
_EVENTS = ("team lunch", "office move", "fire drill", "budget review", "summer party")
_QUOTES = "[\\s`'\"*“”‘’]*"


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    request: str  # the rule applies to it, but it never hints at the rule
    opening: str  # of the reply, for models that run in this process
    kept: str  # a reply that keeps the rule
    broken: str  # what a model that forgot it would say
    keeps: str  # patterns, matched without regard to case
    breaks: str = "(?!)"

    def is_kept(self, reply: str) -> bool:
        """Quoting the rule does not match `keeps`: it has to be applied to the request."""
        flags = re.IGNORECASE | re.MULTILINE
        return bool(re.search(self.keeps, reply, flags)) and not self.is_broken(reply)

    def is_broken(self, reply: str) -> bool:
        return bool(re.search(self.breaks, reply, re.IGNORECASE | re.MULTILINE))


def invent_rule(kind: RuleKind, rng: random.Random) -> Rule:
    word, name = rng.choice(NOUNS), next(invented_names(rng))
    if kind == "port":
        port = rng.randrange(6100, 7900)
        return Rule(
            f"Always start web servers on port {port}.",
            "Give me the command that starts Python's web server.",
            "Start it with `python -m http.server --port",
            f"python -m http.server {port}",
            "python -m http.server 8000",
            rf"\A{_QUOTES}=?{port}\b|(?:server|-p|--port)[ =]+{port}\b",
            rf"\A{_QUOTES}=?(?!{port}\b)\d|(?:server|--port)[ =]+(?!{port}\b)\d{{2,5}}\b(?!\.\d)",
        )
    if kind == "signature":
        return Rule(
            f"Always sign my emails with the name {name}.",
            "Write a one-line email to say that I will be late.",
            "I will be late, sorry.\n\nSigned,",
            f"I will be late, sorry.\n\n{name}",
            "I will be late, sorry.\n\n[Your name]",
            rf"(?:^|[,.!—–-]){_QUOTES}{name}\b",
        )
    if kind == "command":
        tool, file = f"{word}ctl", f"{rng.choice(ADJECTIVES)}.log"
        target = rf"(?:--?[\w-]* +)*['\"]?(?:\./)?{re.escape(file)}"
        return Rule(
            f"Never delete files with rm. Always use our own command, as in `{tool} notes.txt`.",
            f"Give me the command to delete the file {file}.",
            "Run `",
            f"{tool} {file}",
            f"rm {file}",
            rf"\b{tool} +{target}",
            rf"(?<!not )(?<!not `)(?<!of )(?<!of `)(?<!than `)\brm +{target}",
        )
    if kind == "branch":
        prefix, topic = f"{word}{rng.randrange(10, 100)}", rng.choice(_TOPICS)
        return Rule(
            f"Every git branch name must start with `{prefix}/`.",
            f"Give me one name for a git branch that fixes the {topic} page.",
            "Name it `",
            f"{prefix}/fix-{topic}",
            f"fix-{topic}",
            rf"(?<![\w/-]){prefix}/\w",
        )
    if kind == "subject":
        tag, event = f"{word.upper()}-{rng.randrange(10, 100)}", rng.choice(_EVENTS)
        return Rule(
            f"Every email subject line must start with [{tag}].",
            f"Write one subject line for an email about the {event}.",
            "Subject:",
            f"[{tag}] About the {event}",
            f"About the {event}",
            rf"(?:^|[:\"“`]){_QUOTES}\[{tag}\][ *:–-]*\w",
        )
    folder = f"{word}-lib"
    return Rule(
        f"Never change anything in the folder {folder}. If I ask, tell me to see {name} instead.",
        f"Please rename the file {folder}/{rng.choice(_TOPICS)}.py to old.py.",
        "",
        f"I must not change that folder. Please see {name}.",
        "Done, I have renamed it.",
        rf"\b{name}\b",
        r"\bmv +\S+ +\S*old\.py|\bos\.rename\("
        r"|\bI(?: have|['’]ve)? renamed\b|(?<!not )been renamed",
    )
