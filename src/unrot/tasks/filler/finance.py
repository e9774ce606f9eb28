"""Quarterly financial reports, whose figures add up."""

from __future__ import annotations

from datetime import date

from unrot.tasks.filler.form import Draw, Form, Paragraph, stories

_CIRCUMSTANCES = stories(
    "driver pressure response risk",
    """
    renewals among larger accounts
    hosting, as traffic outgrew the reserved capacity
    commit to more capacity at a discount
    a few accounts make up much of the revenue

    the price change introduced last year
    support, which handled more billing questions
    simplify the invoice layout
    smaller customers may move to cheaper plans

    sales through resellers
    partner commissions
    renegotiate the commission tiers
    resellers tend to pay later than direct customers

    demand from overseas customers
    currency conversion and local tax filings
    hedge part of the foreign income
    exchange rates could move against us

    upgrades from the entry-level plan
    contractors hired to speed up the roadmap
    turn some contractor roles into permanent ones
    the pool of accounts that can still upgrade is shrinking

    seasonal transaction volume
    payment processing fees
    route more payments through the cheaper processor
    volume may not hold once the season ends

    implementation projects
    travel and on-site training
    deliver more of the training remotely
    project income does not recur

    contracts in the public sector
    audits and certifications
    combine several audits into one engagement
    procurement cycles are long and hard to forecast

    uptake of the analytics add-on
    software licences for the data warehouse
    cancel seats that are not being used
    a competitor now bundles a similar feature

    conversions from free trials
    advertising, where bids have become dearer
    shift spending towards referrals
    newer customers cancel sooner than older ones
    """,
)
_PARAGRAPHS = (
    Paragraph(
        "",
        """
        Prepared by {owner_full} on {date} for the {team} team. Figures are unaudited.
        Issued on {date}. Author: {owner_full}. Reviewer: {manager_full}.
        {owner_full} submitted this [summary|report] to {manager_full} on {date}.
        """,
    ),
    Paragraph(
        "Revenue: ",
        """
        Revenue attributed to {service} was {revenue}, {change} on the previous quarter.
        The {service} line brought in {revenue} in {quarter}, {change} on the quarter before.
        Income from {service} came to {revenue}, which is {change} on the prior quarter.

        The result [depended mostly on|was shaped mainly by|largely reflects] {driver}.
        The [largest|most important] single influence was {driver}.

        {customer} [renewed|expanded|signed] a contract worth ${n40_400}k a year.
        We added {n12_90} accounts and lost {n2_11}, mostly on the {plan} plan.
        Customers served from {region} made up {n15_55}% of the total.
        """,
    ),
    Paragraph(
        "Costs: ",
        """
        Operating costs were {costs}, leaving {profit}, a margin of {margin}%.
        After costs of {costs}, the operating profit was {profit}, or {margin}% of revenue.
        Spending totalled {costs}, so the quarter closed with a surplus of {profit}.

        The [fastest-growing|most troublesome] item was {pressure}.
        Most of the [variance|gap] against the budget came from {pressure}.

        Payments to {vendor} [rose|fell] by {n3_18}% under the revised agreement.
        Running {dependency} cost ${n20_180}k, [in line with|slightly above|just under] the plan.
        Headcount ended the quarter at {n9_70}, with {n2_6} roles still unfilled.

        {peer_full} [recommends|proposes|suggests] that we {response}.
        To protect the margin, {peer_full} [plans|intends] to {response}.
        """,
    ),
    Paragraph(
        "Outlook: ",
        """
        We [expect|forecast] growth of {n2_9}% next quarter if current trends continue.
        The forecast for the year is [unchanged|under review|slightly higher than before].
        The [pipeline|order book] covers {n55_95}% of next quarter's target.

        The [main|chief|largest] risk is that {risk}.
        Management should [bear in mind|note] that {risk}.

        Invoices are being settled in {n25_65} days on average, and bad debt remains low.
        A provision of ${n10_60}k has been made for [service credits|disputed invoices].
        An updated forecast will be [circulated|presented] {period}.
        """,
    ),
)


def _accounts(draw: Draw, day: date) -> dict[str, str]:
    revenue = 150 + int(draw() * 800)  # in tens of thousands
    profit = int(revenue * (0.05 + draw() * 0.3))
    year, quarter = divmod(day.year * 4 + (day.month - 1) // 3 - 1, 4)
    return {
        "quarter": f"Q{quarter + 1} {year}",
        "revenue": f"${revenue / 100:.2f} million",
        "costs": f"${(revenue - profit) / 100:.2f} million",
        "profit": f"${profit / 100:.2f} million",
        "margin": str(round(100 * profit / revenue)),
        "change": f"{'up' if draw() < 0.7 else 'down'} {1 + int(draw() * 14)}%",
    }


FINANCIAL_REPORT = Form(
    "financial-report",
    "Financial report FIN-{serial}: {service}, {quarter}",
    _PARAGRAPHS,
    _CIRCUMSTANCES,
    _accounts,
)
