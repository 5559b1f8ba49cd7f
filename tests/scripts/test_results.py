import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "results.py"


def test_only_the_tables_whose_commands_can_run_are_rewritten(tmp_path, monkeypatch):
    monkeypatch.delenv("QDESK_DATA", raising=False)
    command = "<!-- python -c \"print('| new |')\" -->"
    needs_data = "<!-- python scripts/other.py $QDESK_DATA/SPY.csv -->\n| kept |\n<!-- end -->\n"
    page = tmp_path / "page.md"
    page.write_text(f"A finding.\n\n{command}\n| old |\n<!-- end -->\n\nAnother.\n\n{needs_data}")
    runpy.run_path(str(SCRIPT))["refresh"](page)
    assert (
        page.read_text() == f"A finding.\n\n{command}\n\n| new |\n\n<!-- end -->\n\nAnother.\n\n{needs_data}"
    )
