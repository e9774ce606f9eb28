import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from unrot.core.errors import InputError
from unrot.formats.datasets.location import locate, locate_all
from unrot.formats.datasets.rows import CheckedRow, Text, read_rows


class Line(CheckedRow):
    text: Text


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return Path(name)


def test_a_copy_is_found_by_its_file_or_any_folder_above_it():
    path = write("copy/deep/a.jsonl", b"")
    assert locate(path, "other.json") == locate("copy", "sub/a.jsonl") == path
    assert locate_all("copy", ["a.jsonl", "b.jsonl"]) == [path]
    with pytest.raises(InputError, match=r"copy holds no b\.jsonl"):
        locate("copy", "b.jsonl")


@pytest.mark.parametrize("typo", ["copy/dep", "./a/b", "/a/b", "nothing", "a/b.jsonl", "../a/b"])
def test_a_mistyped_path_is_not_taken_for_a_hub_name(typo):
    write("copy/deep/a.jsonl", b"")
    with pytest.raises(InputError, match="no such file or folder"):
        locate(typo, "a.jsonl")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", b'\xef\xbb\xbf[{"text": "x\\ny"}, {"text": 7}]'),
        ("a.jsonl", b'{"text": "x\\ny"}\r\n\n{"text": 7, "more": 1}\n'),
        ("a.jsonl.gz", gzip.compress(b'{"text": "x\\ny"}\n{"text": 7}')),
        ("a.CSV", b'text\n"x\ny"\n7\n'),
        ("c.csv", b'id, text\n1, "x\ny"\n2, 7\n'),
        ("b.csv", b'id;"Text"\r\n1;"x\ny"\r\n;\r\n2;7\r\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_layout_gives_the_same_rows(name, content):
    assert [row.text for row in read_rows(write(name, content), Line)] == ["x\ny", "7"]


def test_a_number_stays_as_written():
    assert read_rows(write("a.jsonl", b'{"text": 1.10}'), Line)[0].text == "1.10"


def test_a_csv_cell_can_hold_a_whole_prompt():
    assert len(read_rows(write("a.csv", b"text\n" + b"x" * 500_000), Line)[0].text) == 500_000


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.jsonl", b'{"text": "x"}\n\n{"text"', "a.jsonl, row 3: not valid JSON"),
        ("a.jsonl", b'{"text": "x"}\n{}', "a.jsonl, row 2: text: Field required"),
        ("a.jsonl", b"[1]", "a.jsonl, row 1: "),
        ("a.jsonl", b"", "a.jsonl has no rows"),
        ("a.jsonl", b"\xff\xfe", "a.jsonl is not UTF-8"),
        ("a.json", b"[\n{]", "a.json, line 2, column 2"),
        ("a.json", b"[" * 100_000, "a.json, row 1: nested too deeply"),
        ("a.json", b"{}", "a.json: expected a list"),
        ("a.jsonl.gz", b"plain", "a.jsonl.gz, row 1: cannot be read"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "x"}\n')[:-9], "cannot be read"),
        ("a.csv", b'text\nx\n"open', "a.csv, row 2: cannot be read"),
        ("a.parquet", b"plain", "a.parquet is not a readable parquet file"),
        ("a.txt", b"x", "must be a .json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_with_the_place(name, content, says):
    with pytest.raises(InputError) as refusal:
        read_rows(write(name, content), Line)
    assert says in str(refusal.value)


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="'parquet' extra"):
        read_rows(write("a.parquet", b""), Line)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, file = self.path.removeprefix("/datasets/").partition("/resolve/")
        self.body = file.partition("/")[2].encode()
        status, code = {"lab/set": (200, ""), "lab/gated": (403, "GatedRepo")}.get(
            repository, (404, "RepoNotFound")
        )
        if "absent" in file:
            status, code = 404, "EntryNotFound"
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{self.body.hex()}"')
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


FETCH = """
import json, sys
from unrot.core.errors import UnrotError
from unrot.formats.datasets.location import locate
for source in sys.argv[1:]:
    try:
        print(json.dumps(locate(source, "usual.json").read_text()))
    except UnrotError as error:
        print(json.dumps(str(error)))
"""


def fetch(port, *sources, **variables):
    """huggingface_hub reads its settings on import, hence a process of its own."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": "hub", "NO_PROXY": "127.0.0.1"}
    command = [sys.executable, "-c", FETCH, *sources]
    done = subprocess.run(command, env=env | variables, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_data_set_is_fetched_by_name_and_kept():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        sources = "lab/set", "lab/set/in/b.csv", "lab/set/absent.csv", "lab/gated", "lab/none"
        usual, named, absent, gated, unknown = fetch(hub.server_port, *sources)
        kept, offline = fetch(hub.server_port, "lab/set", "lab/new", HF_HUB_OFFLINE="1")
        hub.shutdown()
    assert (usual, named, kept) == ("usual.json", "in/b.csv", "usual.json")
    assert "has no file absent.csv" in absent
    assert "is gated" in gated
    assert "neither a path nor a data set" in unknown
    assert "Could not download usual.json" in offline
