import pytest

from cpsolve.compile.asp_text import check_syntax
from cpsolve.errors import InputError


@pytest.mark.parametrize("allow_include", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1{wine(red;rosé)}1.", "main.lp:1:15: the non-ASCII character 'é'"),
        ('p("é").\n\n中(1).', "main.lp:3:1: the non-ASCII character '中'"),
        ("p(\N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}).", "put the name in double quotes"),
        ("p :-\N{NO-BREAK SPACE}q.", r"character '\\xa0'"),
        ("p.\n\ufeffq.", r"main.lp:2:1: .*'\\ufeff'"),
        ('p("é).', "main.lp:1:3"),
        ('p("\\é").', "main.lp:1:3"),
        ("p(\U0001f377).", "non-ASCII"),
        ('p("\ud800").', "main.lp:1: .* not valid"),
        ("p.\n\0", "main.lp:2: .* not valid"),
        ("% é\np($).", r"main.lp:2:3.*unexpected \$"),
        ("p :- q", "main.lp:2:1.*syntax error"),
    ],
)
def test_check_syntax_invalid_text_raises_with_position(text, message, allow_include):
    with pytest.raises(InputError, match=message):
        check_syntax(text, "main.lp", allow_include=allow_include)


@pytest.mark.parametrize("allow_include", [False, True])
def test_check_syntax_non_ascii_strings_and_comments_reports_only_later_error(allow_include):
    text = 'p("é #include"). % 中 #include "x".\n%* ü *% q.\nr(.'
    with pytest.raises(InputError, match=r"main.lp:3:3.*syntax error"):
        check_syntax(text, "main.lp", allow_include=allow_include)


def test_check_syntax_include_not_allowed_raises():
    with pytest.raises(InputError, match=r"main.lp:1:4: use no #include"):
        check_syntax('p. #include "other.lp".', "main.lp")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("p(é).".encode(), r"é\.lp:1:3: the non-ASCII"),
        ("p.".encode("utf-8-sig"), r"é\.lp: .*byte-order mark"),
        ('p("é").'.encode("latin-1"), r"é\.lp: .*UTF-8"),
    ],
)
def test_check_syntax_invalid_file_behind_include_cycle_raises(content, message, tmp_path):
    (tmp_path / "é.lp").write_bytes(content)
    (tmp_path / "middle.lp").write_text('#include "middle.lp". #include "é.lp".', encoding="utf-8")
    with pytest.raises(InputError, match=message):
        check_syntax('#include <incmode>. #include "middle.lp".', str(tmp_path / "main.lp"), allow_include=True)
