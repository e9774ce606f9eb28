"""examples/agent.py on the real OpenAI SDK, against a loopback server with a scripted model."""

import runpy
import sys
from pathlib import Path

from tests.support import histories as h
from tests.support.server import Answer, MockServer
from tests.support.validity import check_strictly

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent.py"
QUESTION = "Where are the sensors assembled?"


def test_the_example_agent_reads_more_than_fits_and_answers_from_its_archive(monkeypatch, capsys):
    def respond(prompt):
        body, step = server.requests[-1].body, len(server.requests) - 1
        paths = body["tools"][0]["function"]["parameters"]["properties"]["path"]["enum"]
        paths = [*paths, "no-such-file.md"]
        if step < len(paths):
            return Answer(None, (("read_file", {"path": paths[step]}),))
        if step == len(paths):
            return Answer(None, (("archive_search", {"query": QUESTION}),))
        return body["messages"][-1]["content"]

    with MockServer(respond, window=1000) as server:
        server.set_env(monkeypatch)
        monkeypatch.setattr(sys, "argv", ["agent.py", QUESTION, "--budget", "1000"])
        runpy.run_path(str(EXAMPLE), run_name="__main__")

    printed = capsys.readouterr()
    assert "Brno" in printed.out
    assert "Brno" not in server.requests[-2].prompt
    assert "clear" in printed.err
    for seen in server.requests:
        check_strictly(seen.body["messages"], "openai")
        assert h.tokens_in(seen.body["messages"], seen.body["tools"]) <= 1000
        assert "Name the document" in seen.prompt
        assert QUESTION in seen.prompt
