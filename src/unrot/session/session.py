"""The models, tasks and store of one measurement, opened from its settings."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from dotenv import load_dotenv

from unrot.core.backend import Backend, ModelOptions, Price
from unrot.core.errors import InputError
from unrot.core.task import Inputs, TrafficSource
from unrot.core.tokens import Scale
from unrot.experiment.budget import Account, Budget
from unrot.experiment.cells import Arm, scale_key
from unrot.experiment.ledger import Ledger
from unrot.experiment.meter import Meter
from unrot.experiment.pacing import Pacer
from unrot.experiment.plan import Group
from unrot.experiment.store import Store
from unrot.models import open_model
from unrot.session.arms import as_begun, open_groups
from unrot.session.downloads import asking_before_downloads
from unrot.session.resuming import default_folder, open_as_begun
from unrot.session.settings import Settings
from unrot.session.shipped import with_policy
from unrot.tasks.scoring.grading import Grader


@dataclass(frozen=True)
class Session:
    """One model with its tasks. A command that needs other arms or another store makes a copy."""

    settings: Settings
    inputs: Inputs
    meter: Meter
    judge: Meter | None
    groups: Sequence[Group]
    store: Store

    @property
    def backends(self) -> list[Backend]:
        return [meter.backend for meter in (self.meter, self.judge) if meter]

    @cached_property
    def grader(self) -> Grader:
        return Grader.of(self.settings.tolerance, self.settings.scorer)

    @property
    def must_ask(self) -> bool:
        return not self.settings.yes and any(backend.paid for backend in self.backends)

    def curves(self) -> set[str]:
        return {arm.key for group in self.groups for arm in group}

    def read_ledger(self) -> Ledger:
        """Call once: it adds what the stored trials cost to the spending."""
        return Ledger(self.store, self.curves(), self.meter)

    def scaled_groups(self, ledger: Ledger) -> list[Group]:
        """The arms, each with the ledger's record of how the server counts its prompts."""

        def scaled(arm: Arm) -> Arm:
            scale = ledger.scales.get(scale_key(arm.setup), Scale())
            return replace(arm, setup=arm.setup.model_copy(update={"scale": scale}))

        return [[scaled(arm) for arm in group] for group in self.groups]

    def warnings(self) -> list[str]:
        return [*self.inputs.warnings, *(w for backend in self.backends for w in backend.warnings)]


@asynccontextmanager
async def open_session(
    settings: Settings, spending: Account | None = None, *, least_backoff: float = 0.0
) -> AsyncIterator[Session]:
    """Reads and checks every input. It makes no paid call and writes nothing.

    Sessions that are given the same `spending` share one budget.
    """
    if settings.against:
        raise InputError("Only measure and compare take several models. Leave out `against`.")
    load_env()
    Grader.of(settings.tolerance, settings.scorer)
    spending = spending or open_spending(settings)
    inputs, options = open_inputs(settings), model_options(settings)
    async with AsyncExitStack() as stack:
        # The user named these models, so a script may download them unasked.
        stack.enter_context(asking_before_downloads(settings.yes, unattended=True))

        async def describe(backend: Backend) -> Backend:
            stack.push_async_callback(backend.close)
            await backend.describe()
            return backend

        backend = await describe(open_model(settings.model, options))
        judge = None
        if settings.judge:
            grader = await describe(open_model(settings.judge, _judge_options(settings, options)))
            judge = Meter(
                grader, spending, concurrency=settings.concurrency, retries=settings.retries
            )
        inputs = replace(inputs, tokenizer=backend.tokenizer)
        judging = judge.backend if judge else None
        open_arms = partial(open_groups, settings, backend=backend, judge=judging)
        inputs, groups = open_as_begun(inputs, open_arms, backend.spec, settings.out)
        groups = with_policy(groups, settings)
        out = Path(settings.out).expanduser() if settings.out else default_folder(groups)
        store, concurrency = Store(out), settings.concurrency
        groups = [as_begun(group, store) for group in groups]
        pacer = Pacer(settings.rpm, settings.tpm)
        journal = store.trials_file.with_suffix(".batches.json")
        if settings.batch or journal.exists():
            from unrot.models.batch import BatchedModel, refuse_if_batches_wait

            if settings.batch:
                backend = BatchedModel(backend, journal)
                stack.push_async_callback(backend.close)
                concurrency, pacer = backend.most_waiting, Pacer()
            else:
                refuse_if_batches_wait(journal)
        meter = Meter(
            backend,
            spending,
            concurrency=concurrency,
            retries=settings.retries,
            least_backoff=least_backoff,
            pacer=pacer,
            max_output_tokens=settings.max_output_tokens,
        )
        yield Session(settings, inputs, meter, judge, groups, store)


def open_spending(settings: Settings) -> Account:
    return Account(None if settings.budget is None else Budget.parse(settings.budget))


def open_inputs(settings: Settings) -> Inputs:
    docs, questions = existing(settings.docs, "--docs"), existing(settings.questions, "--questions")
    return Inputs(
        seed=settings.seed,
        docs=None if docs == questions else docs,  # a file such as SQuAD's brings its own passages
        questions=questions,
        traffic=_traffic(settings),
        system=settings.system,
        template=settings.template,
        encoding=settings.encoding,
    )


def _traffic(settings: Settings) -> TrafficSource | None:
    if (path := existing(settings.traffic, "--traffic")) is None:
        return None
    shortest = min(settings.lengths) if settings.lengths else (settings.max_length or 0) // 2
    return TrafficSource(path, existing(settings.tools, "--tools"), settings.redact, shortest)


def model_options(settings: Settings) -> ModelOptions:
    return ModelOptions(
        base_url=settings.base_url,
        api_key_env=settings.api_key_env,
        params=settings.params or {},
        window=settings.window,
        price=Price(*settings.price) if settings.price else None,
        timeout=settings.timeout,
    )


def load_env() -> None:
    """Variables that are already set win."""
    try:
        load_dotenv(Path.cwd() / ".env", encoding="utf-8-sig")
    except (OSError, UnicodeError):
        raise InputError(".env cannot be read. Save it as UTF-8 text.") from None


def existing(path: str | Path | None, flag: str) -> Path | None:
    if path is None:
        return None
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{flag}: {path} does not exist. Check the path.")
    return found


def _judge_options(settings: Settings, options: ModelOptions) -> ModelOptions:
    """A judge from the model's provider stays at the model's address, so no data goes elsewhere."""
    same_provider = str(settings.judge).partition(":")[0] == str(settings.model).partition(":")[0]
    if settings.judge_base_url or not same_provider:
        return ModelOptions(base_url=settings.judge_base_url, timeout=options.timeout)
    price = options.price if settings.judge == settings.model else None
    return replace(options, params={}, window=None, price=price)
