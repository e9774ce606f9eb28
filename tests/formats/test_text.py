import gzip
from pathlib import Path

import pytest

from unrot.core.errors import InputError
from unrot.formats.text import Decoder, read_text
from unrot.formats.yaml_file import parse_yaml

WESTERN = "Zoë’s café – “naïve”, 5 € for Größe, ação, ¿qué?\nœuvre à l’été\n"


def saved(data, name="file.txt"):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return Path(name)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(encoding, newline):
    warnings = []
    file = saved(WESTERN.replace("\n", newline).encode(encoding))
    assert read_text(file, decoder=Decoder(warn=warnings.append)) == WESTERN
    assert len(warnings) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("保証期間は三年です。", "shift_jis"),
        ("保修期为三年。", "gbk"),
        ("Гарантия три года", "cp1251"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Işık, ağaç ve şeker", "cp1254"),
        ("Wysyłka książek", "cp1250"),
        ("The café is Zoë’s", "mac_roman"),
    ],
)
def test_other_encodings_get_a_warning_and_can_be_named(text, encoding):
    file = saved(f"first\n{text}".encode(encoding))
    with pytest.warns(UserWarning, match=r"read as cp1252.*file\.txt.*--encoding"):
        assert read_text(file).startswith("first")
    assert read_text(file, decoder=Decoder(encoding, warn=pytest.fail)) == f"first\n{text}"


@pytest.mark.parametrize("named", ["cp1251", "utf-8"])
@pytest.mark.parametrize("text", ["Гарантия", "plain", "BMW makes cars"])
def test_a_named_encoding_leaves_unicode_files_alone(text, named):
    assert read_text(saved(text), decoder=Decoder(named)) == text


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(InputError, match="not an encoding"):
        Decoder(name)


def test_cut_utf8_is_not_read_as_cp1252():
    with pytest.raises(InputError, match="UTF-8"):
        read_text(saved("café, café".encode()[:-1]))


def test_size_limit_holds_after_unpacking():
    assert read_text(saved(gzip.compress(b"short"), "a.gz")) == "short"
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(saved(gzip.compress(b"a" * 3_000_000), "a.gz"), 1_000_000)


@pytest.mark.parametrize(("path", "message"), [("absent", "no such file"), (".", "a folder")])
def test_paths_that_are_not_files(path, message):
    with pytest.raises(InputError, match=message):
        read_text(path)


def test_yaml_types_and_merges():
    text = "base: &b {a: 007, b: NO}\nrun: {<<: *b, b: 1.10, c: }\n"
    assert parse_yaml(text, "a.yaml", as_typed=True)["run"] == {"a": "007", "b": "1.10", "c": None}
    assert parse_yaml(text, "a.yaml")["run"] == {"a": 7, "b": 1.1, "c": None}


ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: the key 'c' is already on line 3"),
        (ALIASES, "line 7: over the limit"),
        ("a: &a [*a]", r"alias \*a"),
        ("- " * 100_000, "nested deeper"),
        ("[" * 100_000, "nest"),
        ("a: !!python/name:os.getcwd", "line 1: could not determine a constructor"),
        ("a:\n\t- b", "line 2: .*spaces, not tabs"),
        ("a: 2024-13-45", "quotes"),
        ("a: 1\n---\nb: 2", "line 2: expected a single document"),
    ],
    ids=lambda value: value[:12],
)
def test_yaml_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "a.yaml")


@pytest.mark.parametrize(("encoding", "named"), [("utf-8", None), ("cp1250", "cp1250")])
def test_a_stray_nul_does_not_make_a_file_utf16(encoding, named):
    rows = "q,a\n" + "Who is it,Bob\n" * 10
    file = saved(f"{rows}Zoë,é\0\n".encode(encoding))
    assert read_text(file, decoder=Decoder(named)) == f"{rows}Zoë,é\n"


def test_a_named_encoding_overrides_a_guess_of_utf16():
    file = saved("q,a\nZoë,é\0\n".encode("cp1250"))
    assert read_text(file, decoder=Decoder("cp1250")) == "q,a\nZoë,é\n"


@pytest.mark.parametrize(
    ("text", "declared", "saved_as"),
    [
        ("①保証は三年", "Shift_JIS", "cp932"),
        ("똠방각하", "EUC-KR", "cp949"),
        ("5 €", "GBK", "gb18030"),
    ],
)
def test_a_declared_encoding_is_read_as_a_browser_reads_it(text, declared, saved_as):
    decoder = Decoder(warn=pytest.fail).as_declared(declared)
    assert read_text(saved(text.encode(saved_as)), decoder=decoder) == text


@pytest.mark.parametrize("text", ["保証期間は三年です。\n", "Гарантия три года\n"])
def test_utf16_with_few_nuls_is_still_recognised(text):
    assert read_text(saved(text.encode("utf-16-le"))) == text
