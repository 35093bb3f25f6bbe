"""What the manual shows is what ward does."""

import re

from support.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "tests/README.md", *sorted(DOCS.rglob("*.md"))]


def table_rows(page, heading):
    """The cells of every table on the page whose first column has that heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE)
    return [row.strip("| ").split(" | ") for table in tables for row in table.splitlines()]


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_the_tour_works_key_by_key(ward):
    console = ward.terminal("demo")
    console.wait_for_text("unresolved")
    steps = table_rows(DOCS / "guide/tour.md", "Type")
    assert len(steps) > 15
    named = {"Enter": "enter", "Esc": "escape", "Tab": "tab"}
    for keys, shown in steps:
        for text, name in re.findall(r"`([^`]+)`|([A-Z][\w-]+)", keys):
            console.type(text) if text else console.press(named[name])
        console.wait_for_text(*quoted(shown))


def test_the_example_files_load(hospital):
    examples = {path.name: path for path in (DOCS / "examples").iterdir()}
    assert set(examples) == {"config.ini", "rules.ini", "ward-worker.service"}
    hospital.ward("rules", "apply", examples["rules.ini"], "--yes")
    assert hospital.ward("rules", "show").stdout == examples["rules.ini"].read_text()
    hospital.config(examples["config.ini"].read_text())
    assert hospital.json("stats")[0]["backlog"] == 0


def test_the_sql_interface_is_as_described(hospital):
    page = DOCS / "reference/sql.md"
    views = table_rows(page, "View")
    assert len(views) == 11
    for names, _, columns in views:
        for view in quoted(names):
            hospital.sql(f"SELECT {', '.join(quoted(columns)[0].split())} FROM ward.{view}")

    calls = [row[0].replace("`", "") for row in table_rows(page, "Function")]
    described = re.findall(r"([\w, ]+?) ?\(([^.)]*)\)", ", ".join(calls))
    assert len(described) > 12
    for names, arguments in described:
        for name in re.findall(r"\w+", names):
            (real,) = hospital.sql(
                "SELECT proargnames[:pronargs] AS names, pronargdefaults AS optional FROM pg_proc"
                " WHERE pronamespace = 'ward'::regnamespace AND proname = %s",
                [name],
            )
            assert real["names"] == re.findall(r"\w+", arguments), name
            assert real["optional"] == len(re.findall(r"\w+", arguments.partition("[")[2])), name

    for example in re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL):
        hospital.sql(example)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def installed(path):
    return path.resolve() == ROOT / "README.md" or path.resolve().is_relative_to(DOCS)


def test_the_index_names_every_page():
    linked = {DOCS / file for file in re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text())}
    assert set(DOCS.glob("*/*.md")) <= linked


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert installed(target) or not installed(page), f"{page.name}: {file} is not installed"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"
