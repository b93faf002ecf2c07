"""What the last release's manual shows is still there, or CHANGELOG.md says how to upgrade.

The files of tests/promised list those names. A line there is a subject and its items. Today's
items are a tuple if their order is promised too, so that new ones may only follow, and otherwise a
set.
"""

import inspect
import os
import re
from pathlib import Path

import pytest
import rocpd_sql
from conftest import ROOT, commands_and_help, flags_in

pytestmark = pytest.mark.filterwarnings("ignore::rocpd_sql.ProfileWarning")

SEPARATOR = "; "
# Each with the number of tables that it takes.
INTERVAL_OPERATORS = {
    "interval_union": 1,
    "interval_gaps": 1,
    "interval_depth": 1,
    "interval_intersection": 2,
    "interval_enclosing": 2,
    "interval_within": 2,
}
REPORTS = ["gaps", "launches", "ranges", "overlap", "imbalance", "stragglers", "memory"]


def words(text):
    return set(re.findall(r"[\w-]+", text))


def name_of(entry):
    """`gap_sizes` of `reports/gap_sizes.csv`, `query` of `rocpd query`, `id` of `id INTEGER`."""
    return re.search(r"[\w-]+", re.sub(r"^rocpd |^\S*/|^[A-Z]\w+\.", "", entry) + " _")[0]


def breaks(promised, today):
    """The subject, the item if it is about one, and what happened to it."""
    for subject, items in promised.items():
        now = today.get(subject)
        if now is None:
            yield subject, None, "is gone"
        elif gone := [item for item in items if item not in now]:
            yield from ((subject, item, "is gone or has changed") for item in gone)
        elif isinstance(now, tuple) and list(now[: len(items)]) != items:
            yield subject, None, "has another order"


def unexplained(found, changelog):
    """Those breaks that no entry under "Unreleased" names in code, subject and item together."""
    newest = changelog.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    entries = [words(" ".join(re.findall(r"`(.+?)`", it))) for it in newest.split("\n- ")]
    for subject, item, what in found:
        names = {name_of(it) for it in (subject, item) if it}
        if not any(names <= entry for entry in entries):
            yield " ".join(filter(None, [f"{subject}:", item and f"`{item}`", what]))


def record(path, today, is_all_promised):
    """Writes down those of today's names that the manual shows, or that an earlier one did."""
    pages = [path, ROOT / "README.md", *ROOT.glob("docs/*.md")]
    shown = words(str(today) if is_all_promised else " ".join(page.read_text() for page in pages))
    lines = []
    for subject, items in sorted(today.items()):
        if not isinstance(items, tuple):
            items = sorted(it for it in items if words(it) & shown or it.startswith("__"))
        if name_of(subject) in shown or "__" in subject or "/" in subject:
            lines.append(f"{subject}: {SEPARATOR.join(items)}".rstrip() + "\n")
    path.write_text("".join(lines))


def check(name, today, is_all_promised=False):
    path = ROOT / "tests/promised" / name
    lines = (line.partition(":") for line in path.read_text().splitlines())
    promised = {subject: items[1:].split(SEPARATOR) if items else [] for subject, _, items in lines}
    if broken := list(unexplained(breaks(promised, today), (ROOT / "CHANGELOG.md").read_text())):
        pytest.fail(
            "This breaks programs that follow the manual. If users gain by it, "
            "give the upgrade step in CHANGELOG.md.\n" + "\n".join(broken),
            pytrace=False,
        )
    if "UPDATE_PROMISED" in os.environ:
        record(path, today, is_all_promised)


def test_a_break_passes_only_with_its_upgrade_step():
    promised = {"view": ["a INTEGER", "b TEXT"], "rocpd query": ["-x", "-y"]}

    def failures(today, changelog=""):
        return list(unexplained(breaks(promised, today), changelog))

    assert not failures({"view": ("a INTEGER", "b TEXT", "c"), "rocpd query": {"-a", "-x", "-y"}})
    broken = {"view": ("a INTEGER", "c", "b TEXT"), "rocpd query": {"-x"}}
    both = ["view: has another order", "rocpd query: `-y` is gone or has changed"]
    assert failures(broken) == both
    assert failures(broken, "\n## Unreleased\n\n- Give `rocpd query` `-z` for `-y`.") == both[:1]
    assert failures(broken, "\n## Unreleased\n\n- `query`\n- `-y`, view\n## 1\n- `view`") == both
    assert failures({"view": ("a INTEGER", "b TEXT")}) == ["rocpd query: is gone"]


def column_types(name, db):
    """The class of each column's values, and whether it is hidden."""
    for column, type, meaning in db.sql(f"DESCRIBE {name}"):
        type = {"INT": "integer", "BIGINT": "integer", "JSONB": "text"}.get(type, type.lower())
        yield f"{column} {type or 'any'}", meaning.startswith("(hidden")


def argument_counts(arguments):
    """The numbers of arguments that `x, y[, z]` or `x, ...` allows."""

    def count(text):
        return len([word for word in re.split(r"[,\[\]]", text) if word.strip(" .")])

    counts = range(count(re.sub(r"\[.*\]", "", arguments)), count(arguments) + 1)
    return {str(it) for it in counts} | ({"more"} if "..." in arguments else set())


def test_the_catalog():
    # Another test keeps the reference equal to the definitions.
    relations, functions = (ROOT / "docs/reference.md").read_text().split("\n## Functions\n")
    newest_schema = rocpd_sql.connect(ROOT / "tests/fixtures/merged.db", cache_disassembly=False)
    today = {}
    for name in re.findall(r"^### (\w+)$", relations, re.MULTILINE):
        columns = list(column_types(name, newest_schema))
        today[name] = tuple(column for column, hidden in columns if not hidden)
        if hidden_columns := {column for column, hidden in columns if hidden}:
            today[f"{name}, hidden"] = hidden_columns
    for name, arguments in re.findall(r"^\| `(\w+)\((.*?)\)` \|", functions, re.MULTILINE):
        today.setdefault(f"{name}(), arguments", set()).update(argument_counts(arguments))
    for name, tables in INTERVAL_OPERATORS.items():
        call = f"{name}({'regions, ' * tables}'guid')"
        today[call] = tuple(newest_schema.sql(f"SELECT * FROM {call} LIMIT 0").columns)
    check("catalog.txt", today)


def test_the_flags(rocpd):
    today = {}
    for command, help in commands_and_help(rocpd):
        lists = re.findall(r"(?:\[possible\s+values|reports to print of them):([^\]]+?)(?:\]|\.\s)", help)
        today[f"rocpd {command}"] = flags_in(help)
        if lists:
            today[f"rocpd {command}, values"] = set(re.findall(r"[\w.-]+", " ".join(lists)))
    check("flags.txt", today)


def test_the_outputs(rocpd):
    sampled = ["-i", ROOT / "tests/fixtures/merged.db", "--no-cache-disassembly"]
    commands = {
        "summary": [
            "summary",
            "--domain-summary",
            "--summary-by-rank",
            "-i",
            "sample",
            "-f",
            "csv",
        ],
        "analyze": ["analyze", "-i", "sample", "-f", "csv"],
        "analyze-reports": ["analyze", *REPORTS, "-i", "sample", "-f", "csv"],
        "analyze-samples": ["analyze", "counters", "pc", *sampled, "-f", "csv"],
        "diff": ["diff", "--baseline", "sample", "-i", "sample", "-f", "csv"],
        "convert": [
            "convert",
            *sampled,
            "-f",
            "csv",
            "json",
            "pftrace",
            "otf2",
            "parquet",
            "rocpd",
        ],
        "merge": ["merge", "-i", "sample/node0"],
    }
    today = {}
    for folder, words in commands.items():
        done = rocpd(*words, "-d", folder)
        assert done.returncode == 0, done.stderr
        for path in Path(folder).iterdir():
            header = path.read_text().splitlines()[0].split(",") if path.suffix == ".csv" else []
            today[str(path)] = tuple(name.strip('"') for name in header)
    check("outputs.txt", today)


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    parameters = [it.replace(annotation=it.empty) for it in parameters if it.name != "self"]
    required = [it for it in parameters if it.default is it.empty and "*" not in str(it)]
    # A new parameter may follow the others, but only with a default.
    positional = [str(it) for it in parameters if it.kind != it.KEYWORD_ONLY]
    yield f"{name}()", (f"needs {len(required)}", *positional)
    if keywords := {str(it) for it in parameters if it.kind == it.KEYWORD_ONLY}:
        yield f"{name}(), keywords", keywords


def test_the_python_api(db):
    answers = [db.sql("SELECT 1"), db.analyze("overlap"), db.findings()[0], db.diff("sample")]
    instances = {type(it): it for it in [db, db.cursor(), *answers]}
    today = {"rocpd_sql": {name for name in dir(rocpd_sql) if not name.startswith("_")}}
    for name in rocpd_sql.__all__:
        value = getattr(rocpd_sql, name)
        if not inspect.isclass(value):
            today.update(signature(name, value) if callable(value) else [])
            continue
        if not value.__module__.startswith("rocpd_sql"):
            continue
        bases = [base for base in value.__mro__[1:-1] if base is not BaseException]
        members = {**vars(value), **getattr(instances.get(value), "__dict__", {})}
        today[name] = {f"is a {base.__module__.split('.')[0]}.{base.__name__}" for base in bases}
        for member, definition in members.items():
            is_method = inspect.isfunction(definition)
            if not member.startswith("_"):
                today[name].add(member)
                today.update(signature(f"{name}.{member}", definition) if is_method else [])
            elif is_method and member.endswith("_") and member != "__init__":
                today[name].add(member)
    check("python.txt", today, is_all_promised=True)
