"""`bedrock:`, `vertex:` and `foundry:`. Each cloud's SDK signs the calls and picks the route."""

from __future__ import annotations

import re
from abc import abstractmethod
from typing import Any, ClassVar

import httpx2

from unrot.core.backend import Backend, ModelOptions
from unrot.core.errors import InputError, ProviderUnusable, missing_extra
from unrot.core.request import Request
from unrot.dialects.wire import Json
from unrot.models.anthropic_messages import AnthropicMessages
from unrot.models.connection import Response
from unrot.models.discovery import Server
from unrot.models.endpoint import Endpoint, first_variable
from unrot.models.gemini import Gemini

_OTHER_MAKERS = re.compile(r"\b(?:amazon|meta|mistral|openai|cohere|qwen|deepseek|google)\.")
_PROJECT = ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
_REGION = ("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION")
_GOOGLE_TOKEN = ("GOOGLE_OAUTH_ACCESS_TOKEN",)
_GOOGLE_SIGN_IN = f"Run `gcloud auth application-default login`, or set {_GOOGLE_TOKEN[0]}."


class _CloudClaude(AnthropicMessages):
    default_url = ""
    has_batches = False
    needs_key = False
    sign_in: ClassVar[str]  # what to do where the SDK finds no credentials

    @abstractmethod
    def client(self, **options: Any) -> Any: ...

    def connect(self, http: httpx2.AsyncClient) -> None:
        self._status_error = self.import_sdk()[1]
        self._client = self.client(
            base_url=self.endpoint.url,
            default_headers=self.headers,
            default_query=self.endpoint.query,
            timeout=http.timeout,
            max_retries=0,
            http_client=http,
        )

    def payload(self, request: Request) -> Json:
        body = super().payload(request)
        body.pop("stream", None)  # Bedrock's streams are in a binary format of its own
        return body

    async def send(self, payload: Json) -> Response:
        from anthropic import APIError

        try:
            return await self.through_sdk(
                lambda sdk: sdk.post(self.route, cast_to=httpx2.Response, body=payload)
            )
        except APIError:
            raise
        except Exception as error:  # the libraries that sign calls share no base class
            raise _not_signed_in(self, error, self.sign_in) from None

    async def discover(self) -> Server:
        return Server()  # the clouds do not say


class Bedrock(_CloudClaude):
    url_variables = ("ANTHROPIC_BEDROCK_BASE_URL",)
    key_variables: tuple[str, ...] = ("AWS_BEARER_TOKEN_BEDROCK",)
    seller = "aws"
    sign_in = "Sign in as for the AWS command line, or set AWS_BEARER_TOKEN_BEDROCK."

    def locate(self, address: str, source: str) -> Endpoint:
        if _OTHER_MAKERS.search(self.name):
            raise InputError(
                f"bedrock: reaches Claude models. For {self.name}, give openai:{self.name} the "
                "--base-url of Bedrock's OpenAI-compatible route or of a LiteLLM gateway."
            )
        self._region = _required(self, "region", ("AWS_REGION", "AWS_DEFAULT_REGION"))
        usual = f"https://bedrock-runtime.{self._region}.amazonaws.com"
        return Endpoint.parse(address or usual, source)

    def client(self, **options: Any) -> Any:
        from importlib.util import find_spec

        from anthropic import AsyncAnthropicBedrock

        if not self.key and not find_spec("botocore"):
            raise missing_extra("bedrock: with AWS credentials", "bedrock")
        return AsyncAnthropicBedrock(aws_region=self._region, api_key=self.key or None, **options)


class Foundry(_CloudClaude):
    url_variables = ("ANTHROPIC_FOUNDRY_BASE_URL",)
    key_variables: tuple[str, ...] = ("ANTHROPIC_FOUNDRY_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    seller = "azure"
    sign_in = "Set ANTHROPIC_FOUNDRY_API_KEY, or an Entra token in AZURE_OPENAI_AD_TOKEN."

    def locate(self, address: str, source: str) -> Endpoint:
        if not address:
            resource = _required(self, "resource", ("ANTHROPIC_FOUNDRY_RESOURCE",))
            address = f"https://{resource}.services.ai.azure.com/anthropic"
        return super().locate(address.removesuffix("/messages"), source)

    def client(self, **options: Any) -> Any:
        from anthropic import AsyncAnthropicFoundry

        variable, key = first_variable(self.key_variables)
        if not key:
            raise ProviderUnusable(f"{self.spec} needs a key. {self.sign_in}")
        if variable == "AZURE_OPENAI_AD_TOKEN":
            return AsyncAnthropicFoundry(azure_ad_token_provider=lambda: key, **options)
        return AsyncAnthropicFoundry(api_key=key, **options)


class VertexClaude(_CloudClaude):
    url_variables = ("ANTHROPIC_VERTEX_BASE_URL",)
    key_variables: tuple[str, ...] = _GOOGLE_TOKEN
    seller = "google"
    sign_in = _GOOGLE_SIGN_IN

    def locate(self, address: str, source: str) -> Endpoint:
        endpoint = super().locate(address or _vertex_host(), source)
        return Endpoint(f"{endpoint.url}/v1", endpoint.query, endpoint.headers, endpoint.secrets)

    def client(self, **options: Any) -> Any:
        from anthropic import AsyncAnthropicVertex

        project, token = _required(self, "project", _PROJECT), self.key or None
        return AsyncAnthropicVertex(
            region=_vertex_region(), project_id=project, access_token=token, **options
        )


class VertexGemini(Gemini):
    default_url = ""
    url_variables = ("GOOGLE_VERTEX_BASE_URL",)
    key_variables: tuple[str, ...] = _GOOGLE_TOKEN
    needs_key = False
    api_version = "v1"

    def locate(self, address: str, source: str) -> Endpoint:
        return super().locate(address or _vertex_host(), source)

    def credentials(self) -> Json:
        from google.oauth2.credentials import Credentials

        return {
            "vertexai": True,
            "project": _required(self, "project", _PROJECT[::-1]),
            "location": _vertex_region(),
            "credentials": Credentials(self.key) if self.key else None,  # type: ignore[no-untyped-call]
        }

    async def send(self, payload: Json) -> Response:
        from google.auth.exceptions import GoogleAuthError

        try:
            return await super().send(payload)
        except GoogleAuthError as error:
            raise _not_signed_in(self, error, _GOOGLE_SIGN_IN) from None

    async def discover(self) -> Server:
        return Server()


def open_vertex(spec: str, options: ModelOptions) -> Backend:
    return VertexClaude(spec, options) if "claude" in spec else VertexGemini(spec, options)


def _vertex_region() -> str:
    return first_variable(_REGION)[1] or "global"


def _vertex_host() -> str:
    region = _vertex_region()
    if region in ("us", "eu"):
        return f"https://aiplatform.{region}.rep.googleapis.com"
    return f"https://{'' if region == 'global' else f'{region}-'}aiplatform.googleapis.com"


def _required(model: Backend, what: str, variables: tuple[str, ...]) -> str:
    value = first_variable(variables)[1]
    if not re.fullmatch(r"[\w.:-]+", value):
        raise InputError(f"{model.spec} needs the name of a {what}. Set {variables[0]}.")
    return value


def _not_signed_in(model: Gemini | _CloudClaude, error: Exception, advice: str) -> Exception:
    if isinstance(error.__cause__, ImportError):
        return missing_extra(model.spec, model.spec.partition(":")[0])
    return ProviderUnusable(f"{model.spec} could not sign in: {model.quote(str(error))}\n{advice}")
