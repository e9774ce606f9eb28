from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unrot.cli import options as o
from unrot.cli.output import print_json, say


def settings(
    policy: Annotated[Path, Argument(metavar="POLICY", help="A policy from `unrot tune`.")],
    target: Annotated[
        str,
        Option(
            "--for", metavar="NAME", help="claude-code, codex, gemini-cli, anthropic or openai."
        ),
    ],
    trust: o.Trust = False,
    as_json: o.Json = False,
) -> None:
    """Print a policy's limit as an agent's or API's own compaction setting. Edits no file."""
    from unrot.api.settings import agent_settings

    found = agent_settings(policy, target, trust=trust)
    if as_json:
        print_json(found.to_dict())
        return
    say(f"To compact at {found.compacts_at:,} tokens, put this in {found.where}:", stderr=True)
    print(found.text)
    say("\n".join(found.notes), stderr=True)
