"""Support tickets."""

from __future__ import annotations

from unrot.tasks.filler.form import Form, Paragraph, stories

_PROBLEMS = stories(
    "subject complaint finding workaround remedy",
    """
    export stops early
    their monthly export ends partway through without any error
    the download link expires before large files finish streaming
    split the export into weekly ranges
    extends the lifetime of download links

    totals differ by a cent
    the total on some invoices does not match the sum of the lines
    tax is rounded per line in one place and per invoice in another
    rely on the figures in the statement view
    applies one rounding rule everywhere

    webhooks arrive twice
    their system receives some events more than once
    their endpoint answers just after our timeout, so we send the event again
    ignore events whose identifier they have already seen
    makes the delivery timeout configurable

    sign-in loops
    staff are sent back to the sign-in page after authenticating
    the session cookie grows too large for users in many groups
    send fewer groups from their directory
    moves group membership out of the cookie

    reports show the wrong day
    late orders are counted under the following day
    the daily rollup ignores the account's time zone
    use the hourly view and add up the rows
    groups orders by local date

    import rejects valid rows
    a spreadsheet that worked last month now fails validation
    the file begins with an invisible marker that spoils the first heading
    save the file again as plain CSV
    strips the marker before parsing

    search misses new items
    newly added products take hours to appear in search
    bulk updates share a queue with ordinary edits and crowd them out
    run bulk updates overnight
    gives small edits a queue of their own

    receipts go to spam
    their buyers are not seeing emailed receipts
    the signing record for their domain was removed during a migration
    send from our default domain
    warns administrators when domain verification lapses

    refund stays pending
    several refunds have been pending for over a week
    a status callback from the processor was dropped and never requested again
    confirm each refund in the processor's portal
    polls for any status that is overdue

    pages skip results
    paging through the API leaves out some records
    records with equal timestamps are returned in no fixed order
    sort by identifier instead
    adds a tie-breaker to the cursor

    permissions do not update
    a promoted colleague still cannot open the admin screens
    roles are cached until the user signs out
    sign out and back in after a role change
    refreshes roles whenever they are edited

    uploads time out
    attachments fail to upload from one of their branches
    a proxy on their network closes long-running connections
    compress attachments before sending them
    uploads files in resumable pieces
    """,
)
_PARAGRAPHS = (
    Paragraph(
        "",
        """
        Opened on {date} by {customer} ({plan} plan). Priority: {priority}. Component: {service}.
        Customer: {customer}. Received {date} by [email|chat|phone], about {service}.
        {customer} raised this on {date}. It was filed under {service} with {priority} priority.
        """,
    ),
    Paragraph(
        "Description: ",
        """
        The customer [reports|says|writes] that {complaint}.
        According to their [administrator|operations lead|finance contact], {complaint}.

        It [started|was first noticed] about {n2_20} days ago and affects {n3_90} of their users.
        They have seen it {n3_25} times [so far|this month] and [attached|sent] screenshots.
        They [say|believe] that nothing has changed on their side [recently|since it last worked].

        They [need|would like] an answer before their [month-end close|board review|next launch].
        Their [renewal|contract review] is coming up, so the account team is following closely.
        The impact is modest, but it costs them about {n2_9} hours of manual work a week.
        """,
    ),
    Paragraph(
        "Investigation: ",
        """
        {owner_full} [reproduced|confirmed] the problem in a [sandbox|test] account in {region}.
        {owner_full} could not reproduce it at first and asked for [request logs|exact steps].
        {owner_full} [compared|went through] {n10_80} recent requests and saw a pattern.

        Nothing unusual showed up in {dependency}, so the ticket went to the {team} team.
        It was escalated to the {team} team after [a second report|a call with the customer].
        The {signal} for {service} looked normal throughout, which ruled out an outage.

        {peer_full} [found|established|worked out] that {finding}.
        After [adding some tracing|reading the logs], {peer_full} concluded that {finding}.

        A query shows that {n2_40} other accounts [may be|could be] affected in the same way.
        This [looks like|appears to be] an old problem that their growth has made visible.
        -
        """,
    ),
    Paragraph(
        "Resolution: ",
        """
        As a stopgap, {owner} [advised|asked] them to {workaround}.
        Until a fix ships, they can {workaround}.
        {owner} [explained the cause|apologised] and suggested that they {workaround}.

        {peer} has [written|proposed] a change that {remedy}, due {period}.
        A patch that {remedy} is [in review|being tested] and should ship {period}.

        The customer [says the workaround helps|agreed to wait], and the ticket is on hold.
        {manager_full} approved a goodwill credit of {n5_20}% on the next invoice.
        The help article [will be|has been] [updated|expanded] to cover this case.
        We will [check back|write to them again] in {n3_14} days before closing the ticket.
        """,
    ),
)

TICKET = Form("ticket", "Ticket SUP-{serial}: {subject}", _PARAGRAPHS, _PROBLEMS)
