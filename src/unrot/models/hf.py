"""`hf:` runs a transformers chat model or sequence classifier, on a GPU where there is one."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from threading import Event
from typing import TYPE_CHECKING, Any

from unrot.core.backend import ModelOptions
from unrot.core.errors import CallFailed, InputError, ProviderUnusable, missing_extra
from unrot.core.reply import Reply, Usage
from unrot.core.request import Request
from unrot.encoders.hub import folder_of
from unrot.models.local import DEFAULT_MODEL
from unrot.models.local.in_process import InProcessModel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["HFModel", "open_hf"]

_CHUNK = 512
_UNLIMITED = 10**9  # tokenizers that know no limit give a number far above this


def open_hf(spec: str, options: ModelOptions) -> HFModel:
    return HFModel(f"hf:{spec.partition(':')[2] or DEFAULT_MODEL}", options)


class HFModel(InProcessModel):
    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        try:
            self.engine = f"transformers {version('transformers')}, torch {version('torch')}"
        except PackageNotFoundError:
            raise missing_extra(spec, "hf") from None

    async def attend(self, request: Request) -> tuple[Reply, NDArray[np.float64]]:
        """The reply, and the attention that the prompt's last token gives to each token.

        That is the mean over all heads and layers, so it sums to 1.
        """
        return await self._on_worker(self._attend, request)

    def _read_window(self) -> int | None:
        config = self.tokenizer.config.get("text_config") or self.tokenizer.config
        positions: int | None = config.get("max_position_embeddings") or config.get("n_positions")
        if positions and config.get("model_type", "").endswith(("roberta", "camembert", "mpnet")):
            positions -= 2  # their positions are numbered from 2
        if positions and not self.tokenizer.classifies:
            return positions
        stated = int(self.tokenizer.settings.get("model_max_length") or _UNLIMITED)
        window = min(positions or _UNLIMITED, stated)
        return window if window < _UNLIMITED else None

    def _load(self) -> None:
        import torch
        import transformers

        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        classifies = self.tokenizer.classifies
        kind = "AutoModelForSequenceClassification" if classifies else "AutoModelForCausalLM"
        device = torch.accelerator.current_accelerator(check_available=True)
        try:
            model, found = getattr(transformers, kind).from_pretrained(
                folder_of(self.repo) or self.repo,
                revision=self._revision,
                dtype="auto" if device else torch.float32,
                trust_remote_code=False,
                output_loading_info=True,
            )
            self._model = model.to(device or "cpu").eval()
        except Exception as error:  # a broken download, an unknown architecture, no memory
            raise ProviderUnusable(f"Could not load {self.spec}: {error}") from error
        if missing := sorted(found["missing_keys"]):  # they would be random numbers
            raise ProviderUnusable(f"The weights of {self.spec} lack {', '.join(missing[:3])}.")
        # The model's own defaults may sample or penalise repetition.
        self._model.generation_config = transformers.GenerationConfig()

    def _unload(self) -> None:
        del self._model

    def _answer(self, request: Request, stop: Event) -> Reply:
        prompt = self.tokenizer.encode(request).ids
        with self._running(prompt):
            if self.tokenizer.classifies:
                return self._classify(prompt)
            return self._generate(prompt, self._room(request, prompt), stop)[0]

    def _classify(self, prompt: list[int]) -> Reply:
        self._check_fits(prompt, 0)
        config = self._model.config
        logits = self._model(input_ids=self._tensor(prompt)).logits[0].float()
        independent = config.problem_type == "multi_label_classification" or len(logits) == 1
        shares = (logits.sigmoid() if independent else logits.softmax(-1)).tolist()
        probabilities = {config.id2label[index]: share for index, share in enumerate(shares)}
        if independent:
            probabilities["none"] = 1 - max(shares)
        return Reply(
            max(probabilities, key=probabilities.__getitem__),
            usage=Usage(len(prompt)),
            details={"probabilities": probabilities},
        )

    def _generate(self, prompt: list[int], room: int, stop: Event, **how: Any) -> tuple[Reply, Any]:
        tokens, stops = self._tensor(prompt), sorted(self._stop_tokens)
        output = self._model.generate(
            tokens,
            attention_mask=tokens.new_ones(tokens.shape),
            max_new_tokens=room,
            do_sample=False,
            eos_token_id=stops or None,
            pad_token_id=stops[0] if stops else None,
            stopping_criteria=[lambda *_, **__: stop.is_set()],
            return_dict_in_generate=True,
            **how,
        )
        return self._reply(prompt, output.sequences[0, len(prompt) :].tolist()), output

    def _attend(self, request: Request, stop: Event) -> tuple[Reply, NDArray[np.float64]]:
        import numpy as np

        prompt = self.tokenizer.encode(request).ids
        room, cache = self._room(request, prompt), None
        usual = self._model.config._attn_implementation
        with self._running(prompt):
            # Only the last token runs with its weights exposed: no N × N matrix is ever made.
            for chunk in self._tensor(prompt[:-1]).split(_CHUNK, dim=1):
                if stop.is_set():
                    raise CancelledError
                read = self._model.base_model(chunk, cache=cache, use_cache=True)
                if (cache := getattr(read, "cache", None)) is None:
                    raise InputError(f"{self.spec} has no attention to measure.")
            self._model.set_attn_implementation("eager")
            try:
                reply, output = self._generate(
                    prompt, room, stop, cache=cache, output_attentions=True
                )
            finally:
                self._model.set_attn_implementation(usual)
            layers = [layer for layer in output.attentions[0] or () if layer is not None]
            rows = [layer[0, :, -1].float().mean(0).cpu().numpy() for layer in layers]
        if not rows:
            raise InputError(f"{self.spec} does not expose its attention.")
        total = np.zeros(len(prompt))
        for row in rows:
            total[-len(row) :] += row  # a sliding-window layer sees only the end
        return reply, total / total.sum()

    def _tensor(self, tokens: list[int]) -> Any:
        import torch

        return torch.tensor([tokens], device=self._model.device)

    @contextmanager
    def _running(self, prompt: list[int]) -> Iterator[None]:
        import torch

        try:
            with torch.inference_mode():
                yield
        except torch.OutOfMemoryError:
            raise CallFailed(f"{self.spec} ran out of memory at {len(prompt):,} tokens.") from None
