"""SQL is written in `store/` alone, and each table is changed by one module."""

import ast
import re
from collections import defaultdict

from tests.support import ROOT

PACKAGE = ROOT / "semmem"
# Migrations and imports work on every table.
WHOLE_STORE = ("store/db/", "store/transfer.py")


def strings_by_module():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield path.relative_to(PACKAGE).as_posix(), node.value
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "sql.insert":
                table = ast.unparse(node.args[0]).strip("'")
                yield path.relative_to(PACKAGE).as_posix(), f"INSERT INTO {table}"


def test_sql_is_only_in_the_store():
    statement = re.compile(r"\b(SELECT |INSERT INTO|UPDATE \w+ SET|DELETE FROM|WHERE )| = \?")
    modules = {module for module, text in strings_by_module() if statement.search(text)}
    # A user's query runs on a database of its own, and the ways in give examples of one.
    examples = {"memory.py", "cli/facts.py", "servers/http/bodies.py", "servers/http/routes.py"}
    others = {module for module in modules - examples if not module.startswith("retrieve/query/")}
    assert {module.partition("/")[0] for module in others} == {"store"}


def test_each_table_has_one_writer():
    writers = defaultdict(set)
    for module, text in strings_by_module():
        if not module.startswith(WHOLE_STORE):
            for table in re.findall(r"(?:INSERT INTO|UPDATE|DELETE FROM) ([a-z_]+)", text):
                writers[table].add(module)
    assert writers["occurrences"] == {"store/tables/occurrences.py"}
    assert {table: modules for table, modules in writers.items() if len(modules) > 1} == {}
