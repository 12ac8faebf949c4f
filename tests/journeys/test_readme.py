import re
import shlex

from tests.support.shop import ROOT, command

README = (ROOT / "README.md").read_text()


def test_the_readmes_commands_give_the_worked_repeat_rate(db, monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = re.findall(r"^python manage\.py (?!migrate|serve)(.+)$", README, re.MULTILINE)
    results = [command(*shlex.split(line)) for line in lines]
    assert [code for code, _ in results] == [0] * 4
    assert results[-1][1]["rate"] == 0.4


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_the_pages_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {name}#{anchor}"


def test_the_readmes_table_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/([^)]+)\)", README, re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
