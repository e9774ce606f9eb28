import numpy as np
import pytest

from unrot.encoders import RERANKER, embed, relevance

QUERY = "When does the ferry to Skarvik leave?"
ANSWER = "The ferry to Skarvik leaves from pier nine at 6:40 every morning."
OTHERS = ["Quarterly revenue rose by four percent.", "Boats are nice.", "渡轮六点出发"]
PADDING = "Quarterly revenue rose by four percent. " * 90  # about 700 tokens


def test_no_texts_need_no_model():
    assert embed([]).shape == (0, 384)
    assert relevance(QUERY, []).shape == (0,)


@pytest.mark.download
def test_vectors_are_unit_length_and_do_not_depend_on_their_batch():
    texts = [QUERY, PADDING, "", ANSWER, "\ud800 [SEP]", *OTHERS]
    vectors = embed(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(vectors, [embed([text])[0] for text in texts], atol=1e-5)
    assert texts[1 + (vectors[1:] @ vectors[0]).argmax()] == ANSWER


@pytest.mark.download
def test_the_end_of_a_long_text_counts():
    query, without, ending = embed([QUERY, PADDING, PADDING + ANSWER])
    assert query @ ending > query @ without + 0.03
    without, ending = relevance(QUERY, [PADDING, PADDING + ANSWER])
    assert ending > without + 2
    assert np.isfinite(relevance(PADDING * 2, [PADDING, ""])).all()


@pytest.mark.download
def test_relevance_is_what_transformers_gives():
    transformers = pytest.importorskip("transformers")
    passages = [*OTHERS, ANSWER, PADDING[:900]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(RERANKER)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(RERANKER)
    pairs = tokenizer([QUERY] * len(passages), passages, padding=True, return_tensors="pt")
    theirs = model(**pairs).logits[:, 0].detach().numpy()
    np.testing.assert_allclose(relevance(QUERY, passages), theirs, atol=1e-3)
