import inspect
import subprocess
import sys

import pytest

from qdesk.preprocessing import read_prices, read_table
from qdesk.preprocessing.reading.keywords import PriceKeywords, TableKeywords


@pytest.mark.parametrize(("read", "declared"), [(read_prices, PriceKeywords), (read_table, TableKeywords)])
def test_help_shows_every_keyword(read, declared):
    assert list(inspect.signature(read).parameters) == ["path", *declared.model_fields]
    assert all(f"\n    {name}: " in read.__doc__ for name in declared.model_fields)


def test_the_declaration_loads_no_pandas():
    code = "import sys, qdesk.preprocessing.reading.keywords; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "bad", [{"duplicates": "mean"}, {"decimal": ";"}, {"header": 0}, {"sep": ";;"}, {"timezone": "Mars"}]
)
def test_a_bad_value_is_refused_before_the_file_is_opened(bad):
    [(name, value)] = bad.items()
    with pytest.raises(ValueError, match=f"^{name}={value!r} should be"):
        read_prices("absent.csv", **bad)


def test_a_keyword_of_the_other_reader_is_unknown():
    with pytest.raises(TypeError, match="close"):
        read_table("absent.csv", close="Mid")


def test_keywords_survive_json():
    keywords = PriceKeywords(header=["date", "close"], missing=-99, symbol=10107, table=1)
    assert (keywords.header, keywords.missing, keywords.symbol) == (("date", "close"), (-99,), "10107")
    assert PriceKeywords.model_validate_json(keywords.model_dump_json()) == keywords
    assert PriceKeywords(header=False).header is False
