"""Answer the generated benchmarks from the prompt alone. Nothing here imports the generators."""

import datetime
import json
import re
from collections import Counter, defaultdict

ORDINALS = "first second third fourth fifth sixth seventh eighth".split()


def needles(request):
    keys = re.search(r"codes? for (.*)\?$", request.text())[1].split(", ")
    listed = re.findall(r"An access code for (\S+) is ([\w-]+)\.", request.text())
    return [value for key, value in listed if key in keys]


def variables(request):
    holders = [re.search(r"hold the value (\d+)", request.text())[1]]
    for name, source in re.findall(r"Set (\w+) = (\w+)\.", request.text()):
        if source in holders:
            holders.append(name)
    return holders[1:]


def most_frequent(found, count):
    ranked = Counter(found).most_common(count + 1)
    assert ranked[count - 1][1] > ranked[count][1], "the last place is tied"
    return [word for word, _ in ranked[:count]]


def common_words(request):
    return most_frequent(re.findall(r"^\d+\. (\w+)$", request.text(), re.MULTILINE), 10)


def frequent_words(request):
    return most_frequent(re.findall(r"[a-z]+", request.context()), 3)


def passage_titled(title, request):
    [text] = re.findall(rf"^\[\d+\] {title}\n(.*)", request.text(), re.MULTILINE)
    return text


def designer(request):
    site = re.search(r"Question: .* the (\w+ \w+)(?: born)?\?", request.text())[1]
    credit = r"(?:designed by|architect was) (\w+ \w+)|(\w+ \w+) drew up"
    return ["".join(re.search(credit, passage_titled(site, request)).groups(""))]


def birthplace(request):
    life = passage_titled(designer(request)[0], request)
    return re.findall(r"(?:[Bb]orn in|native of) (\w+)", life)


def key_value(request):
    text = request.text()
    pairs = json.loads(text[text.index("{") : text.rindex("}") + 1])
    return [pairs[re.search(r'value of "(.*)"\?', text)[1]]]


def graph(request):
    text = request.text()
    children = defaultdict(set)
    for source, target in re.findall(r"^(\w+) -> (\w+)$", text, re.MULTILINE):
        children[source].add(target)
    if asked := re.search(r"an edge to (\w+)\?", text):
        return [node for node in children if asked[1] in children[node]]
    hops, start = re.search(r"distance (\d+) from (\w+),", text).groups()
    frontier, seen = {start}, {start}
    for _ in range(int(hops)):
        frontier = {child for node in frontier for child in children[node]} - seen
        seen |= frontier
    return list(frontier)


def coreference(request):
    *chat, last = request.render()
    code, ordinal, what = re.search(r"code is (\w+)\. Copy your (\w+) (.*)", last.content).groups()
    replies = [chat[n + 1].content for n, m in enumerate(chat) if m.content == f"Write a {what}"]
    return [code + replies[ORDINALS.index(ordinal)]]


def memory(request):
    *chat, last = request.render()
    said = "\n".join(message.content for message in chat if message.role == "user")
    if asked := re.search(r"name my (.*)\?", last.content):
        return re.findall(rf"{asked[1]} (?:named )?([A-Z]\w+)", said)
    if asked := re.search(r"number of my (.*)\?", last.content):
        return re.findall(rf"{asked[1]} (?:is number )?(\d+)", said)[-1:]
    if asked := re.search(r"How many (.*) have I bought", last.content):
        return [str(sum(map(int, re.findall(rf"(\d+) {asked[1]}", said))))]
    course = re.search(r"starting my (.*) did", last.content)[1]
    start, end = map(datetime.date.fromisoformat, re.findall(rf"\[(.*)\] .*{course}", said))
    return [str((end - start).days)]


SOLVERS = {
    **{
        f"ruler-niah-{name}": needles
        for name in (
            "single-1 single-2 single-3 multikey-1 multikey-2 multikey-3 multivalue multiquery"
        ).split()
    },
    "ruler-vt": variables,
    "ruler-cwe": common_words,
    "ruler-cwe:repeats=6": common_words,
    "ruler-fwe": frequent_words,
    "ruler-qa-1": designer,
    "ruler-qa-2": birthplace,
    "multi-doc-qa": designer,
    "key-value": key_value,
    "chat-memory": memory,
    "chat-memory:kind=update": memory,
    "coreference": coreference,
    "coreference:needles=4": coreference,
    "coreference:needles=8": coreference,
    "graph-walk": graph,
    "graph-walk:operation=bfs,hops=1": graph,
    "graph-walk:operation=bfs,hops=4": graph,
}
