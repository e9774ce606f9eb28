"""The command line. Each command imports the api only when it runs, so that --help is quick."""


def main() -> None:
    from unrot.cli.app import app

    app(prog_name="unrot")
