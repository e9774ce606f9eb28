"""Short reviews, model-written and model-labelled: a verdict on something, then one reason."""

from __future__ import annotations

from unrot.formats.labelled import LabelledText

_VERDICTS = {
    "positive": (
        "I loved this {}.", "What a wonderful {}.", "This {} exceeded all my hopes.",
        "I would recommend this {} to anyone.", "Easily my favourite {} of the year.",
        "This {} was worth every penny.", "The {} turned out to be a real delight.",
        "Five stars for this {}.", "I am so glad that I chose this {}.",
        "A superb {} in every way.", "My whole family enjoyed this {}.",
        "This {} deserves all the praise it gets.",
    ),
    "negative": (
        "I hated this {}.", "What a dreadful {}.", "This {} fell short of all my hopes.",
        "I would warn anyone away from this {}.", "Easily the worst {} of the year.",
        "This {} was a waste of money.", "The {} turned out to be a real letdown.",
        "One star for this {}.", "I am so sorry that I chose this {}.",
        "A terrible {} in every way.", "My whole family disliked this {}.",
        "This {} deserves all the complaints it gets.",
    ),
}  # fmt: skip
# Each reason is written as opening[praise|blame], so that both labels share their topics.
_REASONS = {
    "film": (
        "The acting is [warm and convincing|wooden and awkward]",
        "The story [grips you from the first scene|drags from the first scene]",
        "The ending [moved me to happy tears|made no sense at all]",
        "Every joke [lands perfectly|falls flat]",
    ),
    "restaurant": (
        "The fish was [fresh and beautifully cooked|stale and badly burnt]",
        "Our waiter was [kind and attentive|rude and forgetful]",
        "The desserts tasted [heavenly|like cardboard]",
        "The dining room felt [cosy and welcoming|grimy and cramped]",
    ),
    "hotel": (
        "Our room was [spotless and bright|filthy and damp]",
        "The bed gave me [the best sleep in months|a sore back for days]",
        "Breakfast was [generous and delicious|cold and greasy]",
        "The staff [made us feel at home|ignored us all weekend]",
    ),
    "novel": (
        "The characters are [vivid and lovable|flat and tiresome]",
        "The prose is [graceful and witty|clumsy and dull]",
        "Each chapter [is richer than the last|is more tedious than the last]",
        "The final twist is [brilliant|ridiculous]",
    ),
    "phone": (
        "The battery [happily lasts two days|dies before lunch]",
        "Photos come out [sharp and gorgeous|blurry and ugly]",
        "The screen is [a joy to read|painful to read]",
        "Calls sound [wonderfully clear|horribly muffled]",
    ),
    "concert": (
        "The singer sounded [magnificent|tired and out of tune]",
        "The band played with [thrilling energy|no energy at all]",
        "The crowd went home [smiling and singing|bored and angry]",
        "The encore was [pure magic|an embarrassing mess]",
    ),
    "game": (
        "The puzzles are [clever and satisfying|repetitive and unfair]",
        "The controls feel [smooth and natural|sluggish and broken]",
        "Its world is [charming and full of life|drab and empty]",
        "The music is [lovely|grating]",
    ),
    "jacket": (
        "It keeps me [snug in any weather|shivering in a light breeze]",
        "The stitching is [neat and strong|sloppy and already torn]",
        "The fabric feels [soft and luxurious|cheap and scratchy]",
        "It fits [like a dream|like a sack]",
    ),
    "course": (
        "The teacher was [patient and inspiring|impatient and confusing]",
        "The exercises were [fun and useful|pointless and boring]",
        "I finished it feeling [confident and proud|lost and cheated]",
        "The notes are [admirably clear|riddled with mistakes]",
    ),
    "museum": (
        "The exhibits are [fascinating|dusty and lifeless]",
        "Our guide told [marvellous stories|endless dreary stories]",
        "The children were [enchanted all afternoon|miserable all afternoon]",
        "The galleries are [airy and elegant|gloomy and overcrowded]",
    ),
    "coffee maker": (
        "Every cup tastes [rich and smooth|bitter and watery]",
        "Cleaning it is [a breeze|a nightmare]",
        "After a year it [still works beautifully|leaks all over the counter]",
        "It runs with [a pleasant, gentle hum|an awful, rattling screech]",
    ),
    "boat tour": (
        "The views were [breathtaking|dismal]",
        "The crew were [cheerful and helpful|surly and careless]",
        "The seats were [clean and comfortable|wet and broken]",
        "Lunch on board was [a lovely treat|barely edible]",
    ),
}


def generate_reviews() -> list[LabelledText]:
    return [
        LabelledText(f"{verdict.format(subject)} {_choose(reason, side)}.", label)
        for side, (label, verdicts) in enumerate(_VERDICTS.items())
        for verdict in verdicts
        for subject, reasons in _REASONS.items()
        for reason in reasons
    ]


def _choose(reason: str, side: int) -> str:
    opening, _, endings = reason.removesuffix("]").partition("[")
    return opening + endings.split("|")[side]
