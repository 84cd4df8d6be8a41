"""The manual says what the code does."""

import re
import shlex
import tomllib

import pytest

from attribution_pipeline.settings import Settings
from attribution_pipeline.simulate import simulate
from attribution_pipeline_tests.generated_docs import PAGES, regenerated
from attribution_pipeline_tests.projects import command

BLOCK = re.compile(r"^```(sh|python|toml|output)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_tables_are_current_and_links_lead_somewhere(page):
    assert text_of(page) == regenerated(text_of(page)), "Run attribution_pipeline_tests.generated_docs."
    targets = re.findall(r"\]\(([\w./-]+)[#)]", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "page", [it for it in PAGES if BLOCK.search(text_of(it))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    """In order, from a folder that holds events.csv and spend.csv. Settings that name a file are saved.

    Each line of an `output` block must be in what the command before it printed.
    """
    monkeypatch.chdir(tmp_path)
    simulate(users=1000, days=32).write(tmp_path)
    names, printed = {}, ""
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Settings.model_validate(tomllib.loads(code))
            if file := re.match(r"# (\S+\.toml)\n", code):
                (tmp_path / file[1]).write_text(code, encoding="utf-8")
        elif language == "output":
            assert [line for line in code.splitlines() if line not in printed] == []
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                assert program == "attribution"
                printed = " ".join(command(*arguments).output.split())
