import pytest

from hf_slu import InputError


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "book:O a:O cab:O <=> book_cab\n"),
        ("a.txt", "to/O New/B-city Delhi/I-city\n"),
        ("a.txt", "__label__play play jazz\n"),
        ("a.txt", "play jazz\tplay\nstop it\tstop\n"),
        ("a.txt", "play jazz,play\nstop it,stop\n"),
        ("a.txt", "text,intent\nplay jazz,play\n"),
        ("a.txt", "text\tintent\nplay jazz\tplay\n"),
        ("a.txt", "text\tintent\nplay jazz\nstop\nlouder\n"),
        ("a.txt", "query,time\nplay jazz,1\n"),
        ("a", "text, intent\nplay jazz, play\n"),
        ("a.txt", "play [jazz](genre)\nplay [rock](genre)\n"),
        ("a.txt", "# Greet\n- hi\n- hello\n"),
        ("a.txt", "BOS play jazz EOS O O B-genre O\nBOS play rock EOS O O B-genre O\n"),
        ("a", '<?xml version="1.0"?>\n<a>play jazz</a>\n'),
        ("a.py", 'DATA = [("play jazz", {})]\n'),
        ("a.md", "# Notes\nplay jazz\n"),
    ],
)
def test_structured_file_is_not_read_as_plain_text(name, content, save, read):
    with pytest.raises(InputError, match="looks structured"):
        read(save(name, content))
    assert len(read(save(name, content), format="text")) == content.count("\n")


@pytest.mark.parametrize("name", ["a.txt", "a"])
@pytest.mark.parametrize(
    "content",
    [
        "message, id\nhello, there\nyes, please\n",
        "text,intent\nplay jazz\nstop\nlouder\n",
        "[inaudible] play jazz\n[noise] stop\n",
        "send 1,000\nsend 2,500\n",
        "note: buy milk\nwake me at 7:30\nplan B-2\n",
    ],
)
def test_ordinary_lines_are_plain_text(name, content, save, read):
    assert [row[0] for row in read(save(name, content))] == content.splitlines()


def test_txt_table_is_read_with_format(save, read):
    assert read(save("a.txt", "text\tintent\nstop it\tstop\n"), format="tsv") == [("stop it", "stop", [])]


@pytest.mark.parametrize("name", ["a.txt", "a"])
def test_conll_token_is_not_a_header(name, save, read):
    assert read(save(name, "message\tO\nmum\tB-who\n")) == [("message mum", None, [("who", "mum")])]


def test_tsv_cell_may_start_with_a_quoted_word(save, read):
    assert read(save("a.tsv", 'text\tintent\n"Hello" by adele\tplay\nstop\tstop\n')) == [
        ('"Hello" by adele', "play", []),
        ("stop", "stop", []),
    ]


def test_multi_line_cell_is_not_an_open_quote(save, read):
    assert read(save("a.csv", 'text,intent\n"hi, there\nbye",greet\n')) == [("hi, there\nbye", "greet", [])]
