"""Incident postmortems."""

from __future__ import annotations

from datetime import date

from unrot.tasks.filler.form import Draw, Form, Paragraph, stories

_FAULTS = stories(
    "symptom cause clue fix lesson",
    """
    rejected connections
    a TLS certificate expired after its renewal job had been failing silently
    handshake errors in the proxy logs
    issued a new certificate and reloaded the proxies
    alert on certificates that are close to expiry

    slow responses
    a schema migration dropped an index that the busiest query relied on
    full table scans in the slow query log
    rebuilt the index and paused background jobs
    check query plans in the migration pipeline

    repeated restarts
    a library upgrade introduced a memory leak in the request parser
    a sawtooth pattern in the memory graphs
    pinned the previous library version and redeployed
    add a soak test to the release checklist

    stalled jobs
    one malformed message was retried endlessly and blocked its partition
    the same offset appearing over and over in the consumer logs
    moved the message aside and restarted the consumers
    send repeated failures to a dead-letter queue

    failed writes
    debug logging had been left on and filled the data volume
    a disk usage graph that had been climbing for days
    cleared old logs and enlarged the volume
    put logs on a separate volume with rotation

    gateway timeouts
    a configuration change halved the size of the connection pool
    many threads waiting for a free connection
    reverted the change and recycled the workers
    roll out configuration in stages, as we do for code

    stale results
    a replica fell far behind during a bulk import and kept serving reads
    a gap between write and read timestamps
    took the replica out of rotation and throttled the import
    remove lagging replicas from the pool automatically

    duplicate processing
    two schedulers each believed they were the leader after a network partition
    pairs of identical jobs started seconds apart
    stopped one scheduler and reconciled the affected records
    make every job safe to run twice

    intermittent errors
    a DNS record still pointed at a load balancer that had been retired
    failures that all came from a single address
    corrected the record and flushed the resolvers
    manage DNS records together with the resources they name

    a surge of throttled requests
    clients retried without backoff and multiplied a brief slowdown
    inbound traffic at several times its usual level
    shed low-priority traffic until the backlog cleared
    add jitter and a retry budget to the client library

    failed logins
    clock drift on two hosts made fresh tokens look expired
    validation errors confined to the same two hosts
    restarted time synchronisation and drained both hosts
    monitor clock offset across the fleet

    overloaded backends
    a deploy emptied the cache on every node at the same moment
    a hit ratio that fell almost to zero
    limited concurrency while the cache warmed up
    warm the cache before a node takes traffic

    missing records
    a feature flag meant for staging was switched on in production
    a flag change in the history just before the first error
    switched the flag off and replayed the skipped events
    require a second approval for production flags

    dropped requests
    the autoscaler hit an account quota and could not add capacity
    pending instances that never started
    borrowed capacity from a standby cluster
    review quotas before each seasonal peak
    """,
)
_PARAGRAPHS = (
    Paragraph(
        "Summary: ",
        """
        On {date}, {service} [suffered|had|showed] {symptom} in {region} for {minutes} minutes.
        For {minutes} minutes on {date}, [users|callers] of {service} in {region} saw {symptom}.
        This [review|report] covers {minutes} minutes of {symptom} in {service} on {date}.

        [About|Roughly|At the peak,] {n3_60}% of [requests|sessions|accounts] were affected.
        [Support|The help desk] received {n8_140} [complaints|reports], the first from {customer}.
        The incident was rated {severity} and used {n5_70}% of the monthly error budget.

        No data was [lost for good|exposed], and other regions [stayed healthy|were unaffected].
        {customer} [has asked for|was sent] a written explanation.
        -
        """,
    ),
    Paragraph(
        "Timeline: ",
        """
        At {start} UTC an alert on {signal} [paged|reached|woke] {owner_full} of the {team} team.
        {owner_full} noticed [rising|unusual] {signal} at {start} UTC and opened an incident.
        The first [errors|failures] appeared at {start} UTC, and {owner_full} took the page.

        Suspicion [first|initially] fell on {dependency}, which [proved|turned out] to be healthy.
        {owner} [restarted|replaced] {n2_9} instances, which [helped only briefly|did not help].
        A notice went up on the status page while {owner} [checked|ruled out] {dependency}.

        At {found}, {peer_full} [spotted|pointed out|found] {clue}.
        The [turning point|breakthrough] came at {found}, when {peer_full} saw {clue}.
        {peer_full} joined the call and by {found} had [found|noticed] {clue}.

        The responders {fix}, and {signal} was back to normal by {end}.
        {peer} {fix}; [recovery was confirmed|the alerts cleared] at {end}.
        Service [recovered|was restored] at {end}, after {owner} {fix}.
        """,
    ),
    Paragraph(
        "Root cause: ",
        """
        {Cause}.
        The [investigation|analysis] [showed|confirmed|found] that {cause}.
        The trouble began when {cause}.

        [Staging|The test environment] [is too small|sees too little traffic] to show the problem.
        The runbook [did not cover this case|was out of date], which slowed the response.
        A similar risk was [raised|noted] {n2_11} months ago, but the work was never scheduled.
        Health checks kept passing because they [do no real work|skip that path].

        On the positive side, [escalation|the handover|communication] was quick and orderly.
        We were [lucky|fortunate] that this happened outside the [busiest hours|billing run].
        Responders lost time [waiting for access|switching between dashboards].
        -
        """,
    ),
    Paragraph(
        "Actions:\n",
        """
        - {owner} will {lesson}, {period}.
        - {Lesson} ({owner}, {period}).

        - {peer} will [update|rewrite|test] the runbook for {service}.
        - {peer} will [tighten|review] the alert threshold on {signal}.
        - {peer} will check whether {n3_12} other services have the same weakness.

        - {manager_full} will [schedule|run] a failure drill with the {team} team.
        - {manager_full} will [brief|follow up with] the affected customers.
        -
        """,
        "\n",
    ),
)


def _times(draw: Draw, day: date) -> dict[str, str]:
    start, minutes = int(draw() * 1200), 18 + int(draw() * 170)
    moments = {"start": start, "found": start + minutes * 2 // 3, "end": start + minutes}
    clock = {slot: f"{at // 60:02}:{at % 60:02}" for slot, at in moments.items()}
    return {**clock, "minutes": str(minutes)}


POSTMORTEM = Form(
    "postmortem", "Postmortem INC-{serial}: {symptom} in {service}", _PARAGRAPHS, _FAULTS, _times
)
