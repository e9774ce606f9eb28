"""Kinds of fact about a person, model-written.

Each paragraph names a pool of values and asks a question. Then it states the answer five ways,
ever further from the question's words: literally, closely, in two paraphrases that share only the
name with the question, and in passing.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from unrot.tasks.needles.facts.words import VALUES

LITERAL = (0,)
PARAPHRASED = (2, 3)
EVERY_PHRASING = (0, 1, 2, 3, 4)


@dataclass(frozen=True, slots=True)
class FactKind:
    values: tuple[str, ...]
    question: str
    phrasings: tuple[str, ...]

    def state(self, phrasing: int, name: str, value: str) -> str:
        template = self.phrasings[phrasing]
        if value[0] in "aeio":
            template = re.sub(r"\b([Aa]) (?=\{value})", r"\1n ", template)
        return template.format(name=name, value=value)

    def opening(self, name: str) -> str:
        """The first phrasing, up to its value."""
        return self.phrasings[0].partition(" {value}")[0].format(name=name)


def parse_kinds(table: str) -> tuple[FactKind, ...]:
    kinds = []
    for paragraph in table.strip().split("\n\n"):
        heading, *phrasings = paragraph.splitlines()
        pool, question = heading.split(": ")
        kinds.append(FactKind(VALUES[pool], question, tuple(phrasings)))
    return tuple(kinds)


_TABLE = """
instrument: Which instrument does {name} play?
The instrument that {name} plays is the {value}.
{name} plays the {value} in a local band.
{name} performs on the {value} at weekend concerts.
{name} practises the {value} for an hour every evening.
The neighbours no longer complain, now that years of lessons have made {name} good on the {value}.

city: In which city was {name} born?
The city where {name} was born is {value}.
{name} was born in {value} one snowy morning.
{name} is a native of {value}.
The birthplace of {name} is {value}.
A storm diverted the flight, which is how {name} came into the world in a hospital in {value}.

language: Which language is {name} learning?
The language that {name} is learning is {value}.
{name} has been learning {value} since the spring.
{name} takes evening classes in {value}.
{name} studies {value} grammar with a tutor.
The fridge is covered in sticky notes, all to help {name} memorise {value} verbs before the exam.

colour: What colour is {name}'s bicycle?
The colour of {name}'s bicycle is {value}.
{name} owns a {value} bicycle with a basket.
{name} rides a bike that is painted {value}.
The bike that {name} pedals around town is {value}.
Among all the two-wheelers chained up outside, the {value} one with rusty pedals belongs to {name}.

number: What is {name}'s locker number?
{name}'s locker number is {value}.
{name} was given locker {value} at the gym.
At the gym, {name} keeps clothes behind door {value}.
{name} stores a gym bag in compartment {value}.
After a swim, {name} drips across the changing room to the little metal door marked {value}.

nickname: What is the name of {name}'s dog?
The name of {name}'s dog is {value}.
{name} has a dog called {value}.
{name} adopted a puppy called {value}.
{name} walks a beagle called {value} every morning.
Another slipper has been chewed to bits by {value}, the spaniel that {name} brought home in June.

sport: Which sport does {name} coach?
The sport that {name} coaches is {value}.
{name} coaches {value} at a youth club.
{name} trains a junior {value} squad.
{name} teaches children how to play {value}.
Saturdays mean a whistle and a clipboard for {name}, who drills the under-twelves in {value}.

job: What was {name}'s first job?
In a first job, {name} worked as a {value}.
{name} got a first job as a {value}.
{name} began working life as a {value}.
Straight after school, {name} became a {value}.
Few would guess that the earliest wages {name} ever took home were earned as a {value}.

car: What make of car does {name} drive?
The make of car that {name} drives is {value}.
{name} drives an old {value} to work.
{name} commutes in a secondhand {value}.
The vehicle that {name} owns is a {value}.
The garage has rung again to say that the {value} belonging to {name} needs new brakes.

fruit: What is {name}'s favourite fruit?
{name}'s favourite fruit is the {value}.
Of all fruit, {name} likes the {value} best.
{name} loves nothing more than a ripe {value}.
{name} thinks that nothing tastes better than a fresh {value}.
Offer anything in the greengrocer's window and {name} will pick the {value} every single time.

allergen: What is {name} allergic to?
{name} is allergic to {value}.
{name} has had an allergy to {value} since childhood.
{name} breaks out in a rash after any contact with {value}.
Even a trace of {value} gives {name} hives.
The bracelet that {name} wears warns paramedics of a dangerous reaction to {value}.

subject: Which subject did {name} study at university?
The subject that {name} studied at university is {value}.
{name} went to university for {value}.
{name} holds a degree in {value}.
{name} graduated from college in {value}.
Somewhere in the attic lies the diploma that {name} earned with four years of {value} lectures.

title: What is the name of {name}'s boat?
The name of {name}'s boat is {value}.
{name} owns a small boat called {value}.
{name} sails a yacht called {value}.
{name} christened the new dinghy {value}.
Down at the harbour, {name} spent the weekend scraping barnacles off a beloved sloop, the {value}.

country: In which country did {name} spend the honeymoon?
The country where {name} went to spend the honeymoon is {value}.
{name} went to {value} on honeymoon.
Right after the wedding, {name} travelled to {value}.
As a newlywed, {name} toured {value} for two weeks.
With confetti still in their hair, {name} and the new spouse boarded a plane for {value}.

herb: Which herb does {name} grow?
The herb that {name} grows is {value}.
{name} grows {value} on the balcony.
{name} has planted {value} in the garden.
{name} tends a pot of {value} on the windowsill.
The seeds that {name} sowed in April have turned the whole window box into a thicket of {value}.

dish: Which dish did {name} cook for the party?
The dish that {name} cooked for the party was {value}.
{name} cooked {value} for everyone at the party.
{name} served homemade {value} to the birthday guests.
For the celebration, {name} prepared a huge pan of {value}.
Long after the music stopped, guests were still scraping at the {value} that {name} had made.

number: What is the code for {name}'s safe?
The code for {name}'s safe is {value}.
{name} opens the safe by typing {value}.
{name} unlocks the strongbox with the digits {value}.
The combination to the vault that {name} owns is {value}.
To get at the passports in the steel box behind the mirror, {name} turns the dial to {value}.

dance: Which dance does {name} teach?
The dance that {name} teaches is the {value}.
{name} teaches the {value} on Tuesday nights.
{name} gives lessons in the {value}.
{name} is an instructor in the {value}.
Couples with two left feet fill the village hall, where {name} shows them the steps of the {value}.

gem: Which gemstone is in {name}'s ring?
The gemstone in {name}'s ring is a {value}.
{name} wears a ring set with a {value}.
{name} wears a gold band set with a {value}.
A small {value} sparkles on the finger of {name}.
The jeweller had to resize the heirloom before {name} could slip its {value} over a knuckle.

bird: Which bird did {name} photograph?
The bird that {name} photographed was a {value}.
{name} photographed a {value} at dawn.
{name} took a picture of a {value}.
{name} caught a {value} on camera.
Six damp hours in a hide paid off when a {value} landed and {name} pressed the shutter.

wood: What wood is {name}'s table made of?
The wood that {name}'s table is made of is {value}.
{name} has a table made of solid {value}.
{name} eats dinner on furniture built from {value}.
{name} dines at a polished slab of {value}.
Eight guests can sit down to supper around the planks of {value} that a joiner fitted for {name}.

drink: What does {name} drink at breakfast?
At breakfast, {name} drinks {value}.
{name} always has {value} with breakfast.
{name} starts every morning with a cup of {value}.
{name} sips {value} with the first meal of the day.
The toast goes cold each morning while {name} reads the headlines over a mug of {value}.

island: On which island does {name} own a cottage?
The island where {name} owns a cottage is {value}.
{name} bought a cottage on {value}.
{name} has a little holiday house in {value}.
{name} purchased a small seaside home in {value}.
An aunt's will left {name} the keys to two rooms and a leaking roof on the coast of {value}.

game: Which game does {name} play on Sundays?
The game that {name} plays on Sundays is {value}.
{name} plays {value} with friends every Sunday.
{name} ends each weekend with a round of {value}.
On the day after Saturday, {name} always sits down to {value}.
Monday's mood depends on whether {name} won or lost at {value} the afternoon before.

fabric: What fabric is {name}'s jacket made of?
The fabric that {name}'s jacket is made of is {value}.
{name} wears a jacket of soft {value}.
{name} wears a coat sewn from {value}.
The blazer that {name} puts on is pure {value}.
The tailor used three yards of {value} for the blazer that {name} now refuses to take off.

animal: Which animal does {name} sponsor at the zoo?
The animal that {name} sponsors at the zoo is a {value}.
{name} sponsors a {value} at the city zoo.
{name} pays for the upkeep of a {value} at the wildlife park.
{name} donates every month to feed a captive {value}.
A brass plaque on the {value} enclosure thanks {name} for years of generous gifts.

river: On which river has {name} been kayaking?
The river on which {name} went kayaking is the {value}.
{name} went kayaking on the {value} last summer.
{name} paddled down the {value} last summer.
{name} took a canoe along the {value}.
The blisters have still not healed from the week that {name} spent with a paddle on the {value}.

flower: Which flower is tattooed on {name}'s arm?
The flower tattooed on {name}'s arm is the {value}.
{name} has a small {value} tattooed on one arm.
{name} has a single {value} inked above the wrist.
{name} had a blooming {value} inked near the elbow.
Rolled-up sleeves reveal the delicate {value} for which {name} sat three hours under the needle.

cheese: Which cheese does {name} sell at the market?
The cheese that {name} sells at the market is {value}.
{name} sells {value} at the Saturday market.
{name} runs a stall that offers only {value}.
Shoppers buy their {value} from the stall of {name}.
By noon the queue in the square has usually carried off all the {value} that {name} brought.

number: What is {name}'s race number in the marathon?
{name}'s race number in the marathon is {value}.
{name} will run the marathon as number {value}.
{name} will run the 26 miles wearing bib {value}.
The bib pinned to the running vest of {name} reads {value}.
Friends cheering at mile twenty should look for {value} on a sweaty vest, as that will be {name}.

nickname: What is the name of {name}'s cat?
The name of {name}'s cat is {value}.
{name} has a cat called {value}.
{name} took in a kitten called {value}.
{name} lives with a tabby called {value}.
The curtains have been in shreds ever since {name} let a purring stray, {value}, move in.

title: What is the title of {name}'s novel?
The title of {name}'s novel is {value}.
{name} has written a novel called {value}.
{name} wrote a book called {value}.
{name} is the author of the thriller {value}.
Eleven publishers said no before {name} at last saw {value} printed on a spine in a shop window.

city: To which city is {name} moving?
The city that {name} is moving to is {value}.
{name} is moving to {value} in the autumn.
{name} will soon relocate to {value}.
{name} is about to settle in {value} for good.
The boxes are taped shut and the van is booked, so post for {name} should now go to {value}.

country: Which country's stamps does {name} collect?
The country whose stamps {name} collects is {value}.
{name} collects stamps from {value}.
{name} fills albums with old postage from {value}.
As a philatelist, {name} cares only about {value}.
Any envelope posted in {value} is carried off by {name}, to be steamed and added to the album.

programming: Which programming language does {name} prefer?
The programming language that {name} prefers is {value}.
{name} prefers {value} for backend programming.
{name} would rather write software in {value} than in anything else.
Given the choice, {name} always codes in {value}.
No design review ends without {name} arguing that the service should be rewritten in {value}.

database: Which database does {name} administer?
The database that {name} administers is {value}.
{name} administers the team's {value} cluster.
{name} looks after the {value} servers.
{name} is in charge of backups and tuning for {value}.
When queries slow down or a replica lags, the alert goes to {name}, who keeps {value} running.

number: What is {name}'s phone extension?
{name}'s phone extension is {value}.
{name} can be reached on extension {value}.
To call {name} from inside the office, dial {value}.
The desk line of {name} is {value}.
If an incident needs escalating and chat is down, pick up any handset and ask {value} for {name}.

title: Which project does {name} lead?
The project that {name} leads is {value}.
{name} leads a project known as {value}.
{name} is in charge of the {value} initiative.
{name} heads the team working on {value}.
Budget, roadmap and hiring for {value} have all been on the desk of {name} since the last quarter.

city: In which city did {name} attend a conference?
The city where {name} attended a conference is {value}.
{name} attended a conference in {value}.
{name} flew to {value} for an industry summit.
{name} gave a talk at a convention in {value}.
Finance has approved the expenses that {name} ran up over three days of keynotes in {value}.

number: What is {name}'s employee number?
{name}'s employee number is {value}.
{name} is listed as employee {value}.
The staff badge of {name} shows the ID {value}.
Payroll identifies {name} as {value}.
The quarterly salary report hides all names, but the row labelled {value} is that of {name}.
"""

KINDS = parse_kinds(_TABLE)
