"""Meeting notes."""

from __future__ import annotations

from unrot.tasks.filler.form import Form, Paragraph, stories

_PROPOSALS = stories(
    "topic proposal benefit worry step",
    """
    release cadence
    release every day instead of every week
    smaller changes are easier to review and to undo
    the test suite is too slow and too flaky for that pace
    list the least reliable tests

    on-call load
    merge the two on-call rotations
    each person would be paged half as often
    few people know both systems well enough
    draft a shadowing schedule

    data retention
    delete raw events after ninety days
    storage is the fastest-growing part of the bill
    analysts still use old events for yearly comparisons
    find out which queries read old data

    API versions
    retire the oldest version of the public API
    every feature currently has to be built twice
    several large accounts have not begun to migrate
    prepare a notice for the remaining callers

    database upgrade
    upgrade the database in place over a weekend
    the current version will soon stop receiving patches
    there is no quick way back if the upgrade fails
    rehearse the upgrade on a restored backup

    hiring
    replace the take-home exercise with a pairing interview
    too many strong candidates drop out at that stage
    interviewers would need training to grade consistently
    write a scoring guide

    documentation
    move the internal docs next to the source
    pages would be reviewed along with the changes they describe
    colleagues outside engineering would stop editing them
    convert the most visited pages as a sample

    usage pricing
    bill by usage rather than by seat
    small accounts could start without a sales call
    finance teams dislike bills they cannot predict
    model the effect on the largest accounts

    regional failover
    keep a warm standby in a second region
    recovery would take minutes instead of hours
    hosting costs would rise sharply
    estimate the cost of a minimal standby

    alert noise
    remove every alert that nobody acted on last quarter
    real problems are being lost among false alarms
    some rare alerts guard against serious failures
    sort the alerts by how often they fire

    accessibility
    block releases that fail the accessibility checks
    the same defects keep coming back after each audit
    older screens would fail from the first day
    record the existing failures as a baseline

    build times
    adopt a shared build cache
    engineers wait a long time for every review to pass
    a corrupt entry could break everyone's builds at once
    measure where the build spends its time
    """,
)
_PARAGRAPHS = (
    Paragraph(
        "",
        """
        Held on {date}. Present: {manager_full} (chair), {owner_full} and {peer_full}.
        {manager_full}, {owner_full} and {peer_full} met on {date} for {n20_55} minutes.
        Date: {date}. Attendees: {owner_full}, {peer_full}, {manager_full}. Notes by {peer}.
        """,
    ),
    Paragraph(
        "Updates: ",
        """
        The team closed {n8_40} tickets for {service}, and {n2_15} remain [open|blocked].
        Work on {service} is [on schedule|slightly behind|ahead of plan], with {n2_15} tasks left.
        The latest release of {service} reached {region} [without incident|a day late].

        The {signal} has [fallen|improved] by {n5_45}% since the changes to {dependency}.
        {customer} has [agreed to join the beta|asked for a roadmap briefing|finished onboarding].
        The contract with {vendor} is up for renewal, and [legal|procurement] is reading the terms.
        Maintenance on {dependency} [went smoothly|has been postponed|overran by an hour].
        """,
    ),
    Paragraph(
        "Discussion: ",
        """
        {owner} [proposed|suggested|recommended] that we {proposal}, because {benefit}.
        The main question was whether to {proposal}. {owner} argued that {benefit}.
        {owner} [presented|circulated] a plan to {proposal}, on the grounds that {benefit}.

        {peer} [objected|warned|was concerned] that {worry}.
        {peer} [liked the idea|agreed in principle] but [pointed out|noted] that {worry}.
        The [strongest|main] objection, raised by {peer}, was that {worry}.

        {manager} asked [what it would cost|how long it would take]; the guess is {n3_12} weeks.
        {manager} recalled that an earlier attempt [stalled|was dropped] for lack of an owner.
        {manager} wanted to [hear from|consult] the people who run {dependency} first.

        Everyone agreed that doing nothing [has a cost too|will only get more expensive].
        The group did not settle how success [would|should] be measured.
        -
        """,
    ),
    Paragraph(
        "Decision: ",
        """
        We will try it on {service} for {n4_10} weeks and then [review the results|decide].
        The proposal was [accepted|approved], provided that the concern above is addressed.
        The decision is [deferred|on hold] until we have better [figures|evidence].
        """,
    ),
    Paragraph(
        "Next steps:\n",
        """
        - {owner} to {step}, {period}.
        - {Step} ({owner}, {period}).

        - {peer} to [write up|summarise] the risks and share them with the {team} team.
        - {peer} to ask {vendor} for [a quote|advice|references].

        - {manager} to [raise the matter|report back] at the next planning meeting.
        - {manager} to [confirm the budget|update the roadmap].
        -
        """,
        "\n",
    ),
)

MEETING_NOTES = Form(
    "meeting", "Meeting notes MTG-{serial}: {team} team, {topic}", _PARAGRAPHS, _PROPOSALS
)
