"""Which policy a call gets, and what happens when applying it fails."""

from __future__ import annotations

from unrot.conversation import Archive, Stalled
from unrot.core.errors import InputError
from unrot.dialects import Dialect
from unrot.dialects.thinking import binds_thinking
from unrot.dialects.wire import Json, objects_at
from unrot.policy import Blocked, Policy
from unrot.policy.agent_settings import limit_of
from unrot.policy.applying import is_guard, steps_of
from unrot.policy.exchange import Exchange, apply
from unrot.policy.inner_calls import Send
from unrot.policy.managing import manage_step
from unrot.policy.runtime import Runtime
from unrot.proxy.call_record import CallRecord
from unrot.proxy.errors import Refusal, log
from unrot.proxy.identity import Identity
from unrot.proxy.options import Options
from unrot.strategies.manage import Manage


class ServedPolicy:
    def __init__(self, policy: Policy, options: Options) -> None:
        self.strategy, self.limit = policy.strategy, limit_of(policy)
        self._archive: Archive | None = None
        steps, manager = steps_of(policy.strategy), None
        if step := manage_step(steps):
            if options.archive:
                self._archive = Archive(options.archive, expire_days=options.expire_days)
            manager = policy.manager(
                archive=self._archive,
                memory_mb=options.memory_mb,
                # An agent that repeats itself is its own client's to stop, unless the policy says.
                max_repeats=0 if step.max_repeats == Manage().max_repeats else step.max_repeats,
            )
            if not (step.budget or step.effective_length or step.window):
                log.warning("`manage` has no budget, so it takes a very small one. Give budget=.")
        elif options.archive:
            raise InputError(
                "--archive needs a `manage` step, such as --strategy manage:budget=60k."
            )
        self._managed = Runtime(policy, manager or False, warns_of_length=False)
        # Without its edits, a policy still guards, and still words a `documents` field.
        self._plain, self._unmanaged = (Runtime(Policy(prompt=policy.prompt)) for _ in range(2))
        self._unmanaged.steps = tuple(filter(is_guard, steps))
        self.has_guard = bool(self._unmanaged.steps)

    async def begin(
        self, record: CallRecord, identity: Identity, dialect: Dialect, send: Send, *, dry: bool
    ) -> Exchange | None:
        """None means that the request goes out as it came."""
        body = record.body
        runtime = self._managed if record.call.group == "managed" else self._unmanaged
        has_work = runtime.steps or (runtime.manager and body.get(dialect.turns))
        if not (has_work or "documents" in body or _has_stale_thinking(runtime, dialect, body)):
            return None
        try:
            caller, name = identity.caller, identity.name
            exchange = Exchange(
                runtime, dialect, body, send, caller=caller, conversation=name, dry=dry
            )
            if not exchange.reads_replies:
                await exchange.begin()
            return exchange if not (dry and exchange.reads_replies) else None
        except Exception as error:
            return await self.fall_back(error, record, dialect, send, is_screened=dry)

    async def fall_back(
        self,
        error: Exception,
        record: CallRecord,
        dialect: Dialect,
        send: Send,
        *,
        is_screened: bool,
    ) -> Exchange | None:
        """The request with no edits, after a failure. `is_screened` means that no guard is due."""
        if isinstance(error, Blocked):
            record.edit(error.edits, is_edited=False)
            raise Refusal(400, str(error)) from None
        if isinstance(error, Stalled):
            raise Refusal(422, str(error)) from None
        if self.has_guard and not is_screened:
            record.fail(error, "the request was refused, as the policy has a guard")
            raise Refusal(503, "the request could not be screened, so it was not sent.") from None
        plain = None
        if "documents" in record.body:
            try:
                plain = await apply(self._plain, dialect, record.body, send)
            except InputError as fault:
                raise Refusal(400, str(fault)) from None
            except Exception:
                log.exception("The documents could not be put in the prompt.")
        record.fail(error, "the request went out unedited")
        return plain

    def forget(self, identity: Identity) -> None:
        if self._managed.manager and identity.name:
            self._managed.manager.forget(identity.name, identity.caller)

    def close(self) -> None:
        if self._archive:
            self._archive.close()


def _has_stale_thinking(runtime: Runtime, dialect: Dialect, body: Json) -> bool:
    """An earlier turn's documents can have made it so."""
    history = objects_at(body, dialect.turns) if binds_thinking(body.get("model")) else []
    return bool(history and runtime.bindings.of_last_block(history)[0])
