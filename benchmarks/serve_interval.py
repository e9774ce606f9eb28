"""How often the interval of a policy's saving holds the truth, and how often its verdict is wrong.

    python -m benchmarks.serve_interval

Simulated. A conversation's cost is log-normal, so a few long ones make most of the bill. The policy
scales every cost, or it cuts the long conversations and adds a little to the short ones.
"""

import itertools
import random
from statistics import fmean

from unrot.traffic.served import GroupTotals, ServedCall

RUNS = 1_000
POLICIES = {
    "no effect": lambda cost: cost,
    "saves 40%": lambda cost: 0.6 * cost,
    "cuts the long": lambda cost: min(1.1 * cost, 1.5 + 0.3 * cost),
}


def savings_of(rng, policy, spread, managed, unmanaged):
    tally = GroupTotals(managed + unmanaged)
    for number in range(managed + unmanaged):
        cost = rng.lognormvariate(0, spread)
        group, cost = ("managed", policy(cost)) if number < managed else ("unmanaged", cost)
        names = {"time": "", "api": "chat", "caller": "", "conversation": str(number)}
        tally.add(ServedCall(**names, group=group, cost_usd=cost))
    return tally.savings()


def rates(policy, spread, managed, unmanaged, runs=RUNS):
    """The true saving, the interval's coverage, and the shares of wrong and of right verdicts."""
    rng = random.Random(0)
    costs = [rng.lognormvariate(0, spread) for _ in range(200 * runs)]
    truth = 1 - fmean(map(policy, costs)) / fmean(costs)
    right = "saves" if truth > 0 else "costs_more" if truth < 0 else None
    found = [savings_of(rng, policy, spread, managed, unmanaged) for _ in range(runs)]
    return (
        truth,
        fmean(each.low <= truth <= each.high for each in found),
        fmean(each.verdict not in (right, "unclear") for each in found),
        fmean(each.verdict == right for each in found),
    )


def main():
    print("policy         spread  managed unmanaged  saving  covered   wrong   found")
    sizes = ((10, 10), (90, 10), (50, 50), (450, 50))
    for (name, policy), spread, size in itertools.product(POLICIES.items(), (0.5, 1.5), sizes):
        shares = "".join(f"{share:8.1%}" for share in rates(policy, spread, *size))
        print(f"{name:15}{spread:6}{size[0]:9}{size[1]:10}{shares}", flush=True)


if __name__ == "__main__":
    main()
