"""Seeded draws of words, names and identifiers, for the tasks that generate their items."""

from __future__ import annotations

import random
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from unrot.core.task import Recipe

ADJECTIVES = """
amber ancient arctic ashen autumn balmy bare bitter blank bleak blue blunt bold bony brave brief
bright brisk broad bronze brown busy calm candid cheap chilly civil clean clear clever cloudy coarse
cold cool copper cosy crisp curly damp dark deep dense dim dizzy dry dull dusty eager early easy
empty faint fair fancy fast fierce fine firm flat fluffy foggy fond frail frank fresh frosty funny
fuzzy gentle giant glad glossy golden grand grassy gray green gruff handy happy hardy hasty hazy
heavy hidden hollow honest humble icy idle inner ivory jolly keen kind large late lazy leafy lean
level little lively lofty lone loose loud lucky lunar lush meek mellow merry mighty mild misty
modest mossy muddy narrow neat nimble noble noisy oaken odd olive open outer pale pink plain plump
polar proud pure purple quaint quick quiet rainy rapid rare raw ready regal rich rigid ripe rocky
rosy rough round royal rural rusty salty sandy sharp shiny short shy silent silky silver simple
sleek sleepy slim slow small smart smoky smooth snowy snug soft solar solid sour spare spicy steady
steep stern stiff stormy stout sturdy sunny sweet swift tall tame tender thick thin tidy tiny tough
upper urban vast velvet vivid warm weary wet white wide wild windy wise witty woolly yellow young
""".split()
NOUNS = """
acorn anchor anvil apple apron arch arrow attic badge badger banjo barge barn barrel basin basket
beach beacon bean beetle bell bench berry birch bison blade boat bonnet boot bottle branch brick
bridge brook broom brush bucket button cabin cable camel canal candle canoe canyon carpet cart
castle cave cedar cellar chain chair chalk cherry chest cliff cloak clock clover coat comet coral
cork crab crane crate creek crow crown daisy deer desk dome door dove drum duck dune eagle elm ember
engine falcon feather fence fern ferry field finch flag flask flute forest forge fork fox frog
garden gate glove goat goose grape grove gull hammer harbor harp hawk hazel hedge helmet heron hill
hinge hive hook horn horse hut island ivy jacket jar kettle kite knot ladder lake lamb lamp lantern
lark leaf ledge lemon lily lion lizard lock lodge loom maple marble marsh meadow melon mill mirror
mole moon moth mouse mule nail needle nest oar ocean onion orchard otter oven owl paddle panda
parrot path peach pear pebble pencil pepper piano pier pillow pine pipe planet plank plum pond pony
poppy pump quarry quilt rabbit raft rake raven reed reef ribbon ridge river robin rope rose saddle
sail salmon scarf seal seed shed shelf shell shore shovel sled snail sparrow spoon spruce stable
stone stove stream swan table tent thorn tiger timber toad torch tower trail tree trout tulip tunnel
turtle valley vase vine violin wagon wall walnut wave whale wheel willow window wolf wren yarn zebra
""".split()
_SYLLABLES = [consonant + vowel for consonant in "bdhklmnprstvz" for vowel in "aeiou"]
_ENDINGS = """
bry dal dor fel gan len lith mar mond nor quin ral ren rick ris sen shaw stad thorn ton van vik wen
wick worth
""".split()
_UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])")
_DASHES = re.compile("[\u2010-\u2013]")  # some models typeset hyphens


def balanced_choice(recipe: Recipe, count: int, purpose: str) -> int:
    """A number below `count`. Each run of `count` items gets every number once.

    Each run is shuffled anew, so that no number is always paired with the same depth.
    """
    run, place = divmod(recipe.item, count)
    return _shuffled(count, f"{purpose}/{recipe.seed}/{run}")[place]


@lru_cache(maxsize=64)
def _shuffled(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def random_uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def uuids_in(text: str) -> list[str]:
    return _UUID.findall(_DASHES.sub("-", text.lower()))


def distinct(draw: Callable[[], str], count: int) -> list[str]:
    drawn: dict[str, None] = {}
    while len(drawn) < count:
        drawn[draw()] = None
    return list(drawn)


def invented_names(rng: random.Random, taken: Iterable[str] = ()) -> Iterator[str]:
    """Endless proper names, each one new."""
    seen = {name.lower() for name in taken}
    while True:
        name = "".join(rng.choices(_SYLLABLES, k=2)) + rng.choice(_ENDINGS)
        while name in seen:
            name = rng.choice(_SYLLABLES) + name
        seen.add(name)
        yield name.capitalize()


def compounds(rng: random.Random, taken: Iterable[str] = ()) -> Iterator[str]:
    """Endless words like "amberfalcon", each one new."""
    seen = set(taken)
    while True:
        word = rng.choice(ADJECTIVES) + rng.choice(NOUNS)
        while word in seen:
            word = rng.choice(ADJECTIVES) + word
        seen.add(word)
        yield word
