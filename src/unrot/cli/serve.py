import logging
import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

from unrot.cli import options as o
from unrot.cli.output import print_json, say


def serve(
    upstream: Annotated[
        str,
        Option(
            metavar="URL",
            help="The provider, such as https://api.openai.com. The client's path follows it.",
        ),
    ],
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="The policy to apply, from `unrot tune`.")
    ] = None,
    strategy: Annotated[
        str | None,
        Option(metavar="SPEC", help="In place of a policy, such as manage:budget=60k."),
    ] = None,
    record: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep each call there, for `audit` and --traffic."),
    ] = None,
    unmanaged: Annotated[
        float,
        Option(
            metavar="SHARE", help="Leave this share of conversations alone, to compare the bills."
        ),
    ] = 0.0,
    price: o.Price = None,
    archive: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep what is removed in SQLite, shared by processes."),
    ] = None,
    expire_days: Annotated[
        float | None,
        Option(metavar="DAYS", help="Erase archived conversations unused for that long."),
    ] = None,
    memory_mb: Annotated[
        float, Option(metavar="MB", help="The most to remember of live conversations.")
    ] = 256,
    trust: o.Trust = False,
    port: Annotated[int, Option(metavar="N", help="0 takes any free port.")] = 8787,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 is every address.")
    ] = "127.0.0.1",
    allow_hosts: Annotated[
        list[str] | None,
        Option(
            "--allow-host",
            metavar="NAME",
            help="A name that it is reached by, or a site that may call it. Repeatable.",
        ),
    ] = None,
    max_body_mb: Annotated[
        float, Option(metavar="MB", help="The largest request, once unpacked.")
    ] = 64,
    as_json: o.Json = False,
) -> None:
    """Run a proxy that applies a policy to any client, records traffic and reports the bill."""
    arguments = o.given(locals())

    from unrot.api.serve import serve as run_proxy

    def announce(url: str) -> None:
        if as_json:
            print_json({"url": url, "status": f"{url}/unrot/", "metrics": f"{url}/unrot/metrics"})
            return
        clients = f"For clients: OPENAI_BASE_URL={url}/v1 or ANTHROPIC_BASE_URL={url}"
        if upstream.rstrip("/ ").endswith("/v1"):
            clients = f"--upstream ends in /v1, so leave that out of clients: OPENAI_BASE_URL={url}"
        say(f"Serving on {url}. Ctrl-C stops it.\nStatus page: {url}/unrot/\n{clients}")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    warnings.showwarning = lambda message, *_: logging.warning("%s", message)
    run_proxy(**arguments, on_start=announce)
