"""Open a hosted model at a mock server, and call it."""

import asyncio

from unrot.core.backend import ModelOptions
from unrot.core.request import Request
from unrot.models import open_model

QUESTION = Request(query="What is the code?", max_output_tokens=32)


def model_at(server, spec="openai:mock", **options):
    url = server.openai_url if spec.startswith("openai") else server.url
    return open_model(spec, ModelOptions(**{"base_url": url} | options))


def described(model):
    asyncio.run(model.describe())
    return model


def ask(model, request=QUESTION):
    async def call():
        try:
            return await model(request)
        finally:
            await model.close()

    return asyncio.run(call())
