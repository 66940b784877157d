"""The Python in the README and the manual, run as it is printed."""

import re
from pathlib import Path
from typing import Any

import pytest
from conftest import EXAMPLES

NUMBER = r"-?\d+\.\d+"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_page_prints_the_numbers_in_its_comments(
    page: str, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(EXAMPLES.parent)
    code = "".join(re.findall(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL))
    names: dict[str, Any] = {}
    exec(code, names)

    shown = re.findall(NUMBER, " ".join(re.findall(r"# (.*)", code)))
    printed = re.findall(NUMBER, capsys.readouterr().out)
    assert shown
    assert list(map(float, printed)) == pytest.approx(list(map(float, shown)), rel=2e-4)
