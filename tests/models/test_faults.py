"""Each server words its errors in its own way."""

import json
import time
from email.utils import formatdate

import pytest

from unrot.core.backend import ModelOptions
from unrot.core.errors import (
    CallFailed,
    ContextOverflow,
    ProviderUnusable,
    TransientError,
    UnrotError,
)
from unrot.models import open_model
from unrot.models.connection import Response


def fault(status, error, headers=None):
    model = open_model("openai:mock", ModelOptions(base_url="http://127.0.0.1:9/v1"))
    error = {"message": error} if isinstance(error, str) else error
    with pytest.raises(UnrotError) as raised:
        model.read(Response(status, json.dumps({"error": error}), headers or {}))
    return raised.value


LLAMA_CPP = {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4096}
MAXIMUM = "This model's maximum context length is 4096 tokens"


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, f"{MAXIMUM}. However, your messages resulted in 9000 tokens."),
        (400, f"{MAXIMUM}. However, you requested 9100 tokens (9000 in the messages, 100 in the"),
        (400, f"'max_tokens' is too large: 100. {MAXIMUM} and your request has 9000 input tokens"),
        (400, f"{MAXIMUM}. 9 output tokens and your prompt contains 9000 input tokens"),
        (400, f"{MAXIMUM}. However, you requested about 9100 tokens (9000 of text input, 100 in"),
        (400, f"{MAXIMUM}. However, you requested about 9000 tokens."),
        (400, "The prompt (length 9000) is longer than the maximum model length of 4096."),
        (400, "Tokens exceed the configured limit of 4,096 tokens. Resulted in 9,000 tokens"),
        (400, "prompt is too long: 9000 tokens > 4096 maximum"),
        (400, "input length and `max_tokens` exceed context limit: 9000 + 100 > 4096, decrease"),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."),
        (400, "too many tokens: the prompt cannot exceed 4096 - received 9000."),
        (400, "Input length (9000 tokens) exceeds the maximum allowed length (4096 tokens)."),
        (200, "The input (9000 tokens) is longer than the model's context length (4096 tokens)."),
        (400, LLAMA_CPP),
        (500, LLAMA_CPP),
        (400, "request (9000 tokens) exceeds the available context size (4096 tokens), try"),
        (400, "keep the first 9000 tokens when context the overflows; context length of only 4096"),
        (400, "Prompt contains 9000 tokens, too large for model with 4096 maximum context length"),
        (400, "This model's maximum prompt length is 4096 but the request contains 9000 tokens."),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 9000 `inputs` tokens"),
        (400, "prompt token count of 9000 exceeds the limit of 4096"),
        (400, "litellm.ContextWindowExceededError: Model=x, Max Input Tokens=4096, Got=9000"),
        (429, "Request too large for x on tokens per min (TPM): Limit 4096, Requested 9000."),
    ],
)  # fmt: skip
def test_an_overflow_gives_the_servers_figures(status, error):
    overflow = fault(status, error)
    assert isinstance(overflow, ContextOverflow)
    assert (overflow.limit, overflow.sent) == (4096, 9000)


@pytest.mark.parametrize(
    "error",
    [
        "Your input exceeds the context window of this model.",
        {"code": "string_above_max_length", "message": "Expected maximum length 10485760"},
        "the prompt is longer than the context length currently available to the model",
        "too many tokens: size limit exceeded by 11326 tokens.",
        "prompt too long; exceeded max context length by 812 tokens",
        {"code": "1261", "message": "Prompt exceeds max length"},
        "invalid params, context window exceeds limit (2013)",
        "Input is too long for requested model.",
        {"code": "model_context_window_exceeded"},
    ],
)
def test_an_overflow_invents_no_figures(error):
    overflow = fault(400, error)
    assert (type(overflow), overflow.limit, overflow.sent) == (ContextOverflow, None, None)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (429, {"type": "insufficient_quota", "message": "You exceeded your current quota."}),
        (429, {"code": "project_spend_limit_exceeded"}),
        (429, {"code": "billing_not_active"}),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}),
        (400, "You have reached your specified workspace API usage limits."),
        (400, "Your credit balance is too low to access the API."),
        (429, {"details": [{"quotaId": "RequestsPerDayPerProject"}, {"retryDelay": "3s"}]}),
        (429, "Quota exceeded for metric: requests, limit: 0"),
        (429, "You are using a Trial key, which is limited to 1000 API calls / month."),
        (400, "API key not valid. Please pass a valid API key."),
        (400, "vendor/x is not a valid model ID"),
        (400, "The model `gpt-4.9` does not exist."),
        (200, {"code": 402, "message": "Out of credit"}),
        (200, {"type": "authentication_error"}),
    ],
)
def test_waiting_does_not_help(status, error):
    assert type(fault(status, error)) is ProviderUnusable


@pytest.mark.parametrize(
    ("error", "headers", "seconds"),
    [
        ("Slow down", {"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ("Slow down", {"retry-after": "soon"}, None),
        ("Slow down", {"retry-after": "-5"}, None),
        ("Limit 30000, Used 29000, Requested 2000. Try again in 1m2.5s.", {}, 62.5),
        ({"details": [{"quotaId": "TokensPerMinute"}, {"retryDelay": "31s"}]}, {}, 31),
        ("Too many tokens: please wait before trying again.", {}, None),
    ],
)  # fmt: skip
def test_a_rate_limit_says_how_long_to_wait(error, headers, seconds):
    limit = fault(429, error, headers)
    assert (type(limit), limit.rate_limited, limit.retry_after) == (TransientError, True, seconds)


def test_retry_after_may_be_a_date():
    later = {"retry-after": formatdate(time.time() + 600, usegmt=True)}
    assert 500 < fault(503, "Busy", later).retry_after <= 600


def test_qwen_gives_its_limit_as_a_range():
    assert fault(400, "InvalidParameter: Range of input length should be [1, 4096]").limit == 4096


@pytest.mark.parametrize("status", [200, 400, 500])
@pytest.mark.parametrize("code", ["content_filter", "invalid_prompt", "tool_use_failed"])
def test_a_judgement_on_the_prompt_is_not_retried(status, code):
    assert type(fault(status, {"code": code, "message": "No."})) is CallFailed


def test_one_moderated_prompt_does_not_stop_the_run():
    assert type(fault(403, "Your input was flagged by moderation.")) is CallFailed


def test_the_servers_words_are_one_short_plain_line():
    said = str(fault(500, "\x1b[2Jkey sk-proj-abcd****wxyz\r\nfailed " + "echo " * 100_000))
    assert said.isprintable()
    assert "abcd" not in said
    assert "failed" in said
    assert len(said) < 500
