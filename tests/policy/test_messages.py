"""Where the wrapper finds the question and the documents, and what it leaves alone."""

import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import histories as h
from tests.support.clients import CHAT, DOCUMENTS, EVIDENCE, MESSAGES, QUESTION, RESPONSES, user
from unrot import InputError, Policy, PolicyWarning, edits_of, wrap
from unrot.policy import Frame, MeasuredLength
from unrot.policy.inline import split_message

RETRIEVE = Policy(strategy="retrieve:budget=200")
LIMITED = RETRIEVE.model_copy(
    update={"effective_length": MeasuredLength(status="estimated", tokens=500)}
)
CONTEXT = "\n\n".join(DOCUMENTS)
MARK = {"cache_control": {"type": "ephemeral"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def sent(server, api, policy, turns, **others):
    api.create(wrap(api.client(server), policy), turns, **others)
    return server.requests[-1].body[api.turns]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"\n\n{QUESTION}"),
        ("Use only these notes.\n\n", f"\n\nQuestion: {QUESTION}\n\nAnswer:"),
        (f"{QUESTION}\n\n", ""),
        (f"{QUESTION}\n\n", "\n\nReply in JSON."),
        ("<notes>\n", f"\n</notes>\n\n{QUESTION}\n\nReply in JSON."),
        (
            "Use the <notes>.\n\nNo prices.\n\n<notes>",
            f"</notes>\nBe kind.\n\nIn French.\n\n{QUESTION}",
        ),
        (f'{QUESTION}\n\nNo prices.\n"""\n', '\n"""'),
        ("Be brief.\n\nNo prices.\n\n## Context\n", f"\n\nQuestion: {QUESTION}\n\nAnswer:"),
        (f"No prices.\n\nQuestion: {QUESTION}\n\nDocuments:\n", ""),
    ],
)
def test_documents_pasted_into_the_message_are_found(server, before, after):
    [message] = sent(server, CHAT, RETRIEVE, before + CONTEXT + after)
    text = message["content"]
    assert text.startswith(before) and text.endswith(after)
    assert EVIDENCE in text and server.requests[-1].tokens < 220


@pytest.mark.parametrize("form", ["<doc>{}</doc>", "## Context\n{}"])
def test_marks_that_every_document_has_do_not_part_them_from_the_rest(form):
    context = "\n\n".join(form.format(text) for text in ["Is it cold?", *DOCUMENTS])
    found = split_message(f"Be brief.\n\n{context}\n\n{QUESTION}", Frame().request())
    assert (found.query, found.context()) == (QUESTION, context)


def test_the_measured_template_is_recognised(server):
    template = "<notes>{context}</notes> Look up {question}, and stop."
    policy = Policy(strategy=RETRIEVE.strategy, prompt=Frame(template=template))
    [message] = sent(server, CHAT, policy, template.format(context=CONTEXT, question="locker L7"))
    assert message["content"] == policy.prepare("locker L7", CONTEXT).prompt
    assert EVIDENCE in message["content"] and len(message["content"]) < 1_200


@pytest.mark.parametrize(
    "text", [f"Translate this.\n\n{CONTEXT}", f"Why?\n\n{CONTEXT}\n\n{QUESTION}", CONTEXT]
)
def test_without_one_clear_question_nothing_is_cut_and_a_warning_says_so(server, text):
    with pytest.warns(PolicyWarning, match="past the 500 tokens.*documents=") as caught:
        assert sent(server, CHAT, LIMITED, text) == [user(text)]
    assert caught[0].filename.endswith("clients.py")


def test_an_image_counts_toward_that_warning(server):
    with pytest.warns(PolicyWarning, match="past the 500 tokens"):
        sent(server, CHAT, LIMITED, [user(h.content("openai", "What is this?", image=True))])


PARAGRAPH = st.sampled_from(
    ["", "Why?", "Q: {question}", "{context}", "\n", "é " * 1_200, "Do.", "<a>", "</a>", "Context:"]
)


@settings(max_examples=300)
@given(
    st.lists(PARAGRAPH, max_size=6), st.sampled_from(["{context}\n\nQ: {question}", "{context}"])
)
def test_a_split_loses_nothing(paragraphs, template):
    text = "\n\n".join(paragraphs)
    found = split_message(text, Frame(template=template).request())
    assert found is None or (found.prompt() == text and found.query and found.documents)


def test_a_call_with_nothing_to_cut_goes_out_as_it_came(server, api):
    turns = [user("Read it."), *api.tool_turns("c1", "Done."), user(f"Thanks.\n\n{QUESTION}")]
    policy = LIMITED.model_copy(update={"prompt": Frame(system="Be brief.", instruction="Read.")})
    with warnings.catch_warnings():
        warnings.simplefilter("error", PolicyWarning)
        assert sent(server, api, policy, iter(turns)) == turns
    assert "Be brief" not in server.requests[0].prompt


def test_earlier_turns_take_no_room_from_the_documents(server, api):
    history = [user("Tell me a story."), {"role": "assistant", "content": "Once more. " * 500}]
    alone = sent(server, api, RETRIEVE, QUESTION, documents=DOCUMENTS)
    turns = [*history, user(QUESTION)]
    assert sent(server, api, RETRIEVE, turns, documents=DOCUMENTS) == history + alone


def test_in_a_tool_loop_the_documents_stay_with_the_question(server, api):
    loop = [*api.tool_turns("c1", "first " * 300), *api.tool_turns("c2", "second")]
    alone = sent(server, api, RETRIEVE, QUESTION, documents=DOCUMENTS)
    assert sent(server, api, RETRIEVE, [user(QUESTION), *loop], documents=DOCUMENTS) == alone + loop


def test_reminders_never_part_a_call_from_its_result(server, api):
    first, second = api.tool_turns("c1", "word " * 200), api.tool_turns("c2", "word " * 200)
    policy = Policy(strategy="remind:every=100,text=Be kind.")
    reminder = user("Reminder: Be kind.")
    turns = sent(server, api, policy, [user("Go."), *first, *second])
    assert turns == [user("Go."), *first, reminder, *second, reminder]


def test_images_cache_marks_and_signed_blocks_survive(server):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    history = [user("Hi."), {"role": "assistant", "content": [thought]}]
    label, question = {"type": "text", "text": "Photo:"}, {"type": "text", "text": QUESTION, **MARK}
    system = [{"type": "text", "text": "Be brief.", **MARK}]
    turns = [*history, user([label, IMAGE, question])]
    *earlier, last = sent(server, MESSAGES, RETRIEVE, turns, documents=DOCUMENTS, system=system)

    assert earlier == history and server.requests[0].body["system"] == system
    assert last["content"][:2] == [label, IMAGE]
    assert last["content"][2].items() > MARK.items() and EVIDENCE in last["content"][2]["text"]


def test_the_sdks_own_objects_can_be_history(server, api):
    client = wrap(api.client(server), RETRIEVE)
    reply = api.create(client, "Hello.")
    if api is CHAT:
        said = [reply.choices[0].message]
    else:
        said = (
            reply.output if api is RESPONSES else [{"role": "assistant", "content": reply.content}]
        )
    answer = api.create(client, [user("Hello."), *said, user(QUESTION)], documents=DOCUMENTS)
    assert api.text(answer) == "70259" and "I cannot find it." in server.requests[-1].prompt
    assert edits_of(answer)[0].dropped


def test_the_callers_system_prompt_wins(server):
    policy = Policy(prompt=Frame(system="Measured."))
    own = {"role": "developer", "content": "Mine."}
    with pytest.warns(PolicyWarning, match="system prompt"):
        assert sent(server, CHAT, policy, [own, user("Hi?")], documents=[]) == [own, user("Hi?")]
    assert sent(server, CHAT, policy, "Hi?", documents=[])[0]["content"] == "Measured."


@pytest.mark.parametrize("turns", [[], [{"role": "system", "content": "Be brief."}]])
def test_documents_need_a_question(server, turns):
    with pytest.raises(InputError, match="documents= needs a"):
        sent(server, CHAT, RETRIEVE, turns, documents=DOCUMENTS)


def test_a_budget_too_small_for_the_system_prompt_is_a_clear_error(server):
    with pytest.raises(InputError, match="budget=200 is too small"):
        sent(server, MESSAGES, RETRIEVE, QUESTION, documents=DOCUMENTS, system="Rule. " * 200)
    assert not server.requests
