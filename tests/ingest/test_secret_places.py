"""A secret is known by where it stands, and leaves the raw text, the clean text and the digest."""

import io
import json
import re

import pytest

from benchmarks.secrets import forms, leaks
from semmem import Policy
from semmem.text.policy import redact_data
from tests.support import holds

SEEN = forms("seen")


@pytest.mark.parametrize("form", SEEN, ids=lambda form: form.filename)
def test_a_form_is_neither_stored_nor_shown(form):
    assert not leaks(form)
    once = Policy().redact(form.text)
    assert Policy().redact(once) == once


@pytest.mark.parametrize("form", forms("corrected"), ids=lambda form: form.filename)
def test_a_form_that_another_writer_chose_is_redacted(form):
    assert form.secret not in Policy().redact(form.text)


def test_the_check_for_leaks_sees_one():
    assert leaks(SEEN[0]._replace(text=f"colour = {SEEN[0].secret}"))


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASS={} ./serve --port 80",
        "Server=db;Password={};Encrypt=true",
        "User(id=1, password={}, role=admin)",
        'user, password = "maya", "{}"',
        'public string Password {{ get; set; }} = "{}";',
        '{{"log": "set \\"password\\": \\"{}\\" again"}}',
        "\x1b[31mpassword\x1b[0m={} and more",
        "İİİ password: {}\nport: 80",
        "- value: {}\n  name: DB_PASSWORD",
        "id;password;note\r\n1;{};first\r\n",
        "a.csv:1:user,password\na.csv:2:maya,{}\n",
        'sql.Open("mysql", "maya:{}@tcp(db:3306)/shop")',
    ],
)
@pytest.mark.parametrize("value", ["made7up", "m4de(up]Pw9", "Made]up(7x"])
def test_all_of_the_value_goes_and_nothing_else(line, value):
    assert Policy().redact(line.format(value)) == line.format("[redacted password]")


@pytest.mark.parametrize(
    "code",
    [
        "function change(user, newPass) {\n  user.password = newPass\n}",
        "user.password = newPass",
        "    password = candidate",
        "PWD=/srv/app2\nOLDPWD=/home/maya2",
        "  password: hashed,\n  token: tokens[0],",
        "class Login(Model):\n    password: SecretStr",
        'password = getpass.getpass("Password: ")',
        'password := r.FormValue("password")',
        "encryptedKey = decodeBase64url(encodedKey);",
        "password: z.string().min(8),",
        "password=$(cat /run/pw)",
        "password: ${{ secrets.DB }}",
        'Password string `json:"password"`',
        'url = "?password=" + typed + "&x=1"',
        'fields = ["username", "password", "address1"]',
        '{"password": "Must be at least 8 characters", "PasswordLastUsed": "2024-01-05T10:00:00Z"}',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {}\n- name: MODE\n  value: turbo2",
        "| Field | Type |\n|---|---|\n| password | string |\n| port | uint16 |",
        "PASS: test_login2\n--- PASS: TestPassword2 (0.00s)\nPASS test/issue-7415.ts",
        "Accepted password for root from 10.0.0.1 port 22 ssh2",
        "docker run -u 1000:1000 -p 8080:80 shop && mysql -u root -p shop",
        '<input id="access_token" class="field-2024-wide">',
        'cache_key = "a81bX0c77dQ92ffe01zz"',
        "The six challenges identified by BIBREF0 remain.",
    ],
)
def test_code_stays_as_written(code):
    assert Policy().redact(code) == code


def test_a_digest_shows_no_password_of_a_long_table(memory, store):
    rows = "".join(f"user{n},madeup{n}pw,Oslo\n" for n in range(300))
    digest = memory.offload(f"login,password,city\n{rows}", query="user7", budget=300)
    assert "user7" in digest
    assert "madeup" not in digest
    assert not holds(store, "madeup")


def test_a_short_result_keeps_its_form(memory):
    result = {"columns": ["user", "password"], "rows": [["maya", "made7up"]]}
    shown = json.loads(memory.offload(json.dumps(result)))
    assert shown == {**result, "rows": [["maya", "[redacted password]"]]}


def test_a_value_that_only_markup_names_leaves_the_clean_text(memory, store):
    page = "<html><title>As marzipan</title><p>Maya signs in. <password>marzipan</password></p>"
    assert memory.ingest(page, source="login.html").refused == 1
    assert "Maya signs in." in memory.read("login.html").text
    assert not holds(store, "marzipan")


@pytest.mark.extras
def test_a_sheet_loses_its_column_of_passwords(memory, store):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (("User", "Password", "Desk"), ("maya", "made up; (pw)", 4), ("ola", "marzipan", 5)):
        book.active.append(row)
    book.save(file)
    assert memory.ingest(file.getvalue(), source="logins.xlsx").refused == 2
    assert "User: maya; Password: [redacted password]; Desk: 4" in memory.read("logins.xlsx").text
    assert not holds(store, "marzipan")
    assert not holds(store, "(pw)")


def test_data_is_judged_by_the_key_flag_or_field_that_names_it():
    def data(secret):
        return {
            "db_pass": secret,
            "args": ["--password", secret, "--user", "maya"],
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "MODE", "value": "fast2x"}],
        }

    assert redact_data(Policy(), data("made up; (7)")) == data("[redacted password]")
    assert redact_data(Policy(defaults=False), data("made7up")) == data("made7up")


OLD, NEW = "Hb3nQw71rTz", "Zq8vLx92kTmW41"


@pytest.mark.parametrize(
    "hunk",
    [
        f"   - name: DB_PASSWORD\n-    value: {OLD}\n+    value: {NEW}",
        f"   password: |\n-    {OLD}\n+    {NEW}",
        f"-  password:\n-    {OLD}\n+  secret_key:\n+    {NEW}",
        f"DB_PASSWORD=[-{OLD}-]{{+{NEW}+}}",
    ],
)
def test_both_sides_of_a_diff_are_redacted(memory, store, hunk):
    diff = f"diff --git a/app b/app\n--- a/app\n+++ b/app\n@@ -1,2 +1,2 @@\n{hunk}\n"
    safe = Policy().redact(diff)
    assert re.sub(r"\[redacted [\w ]+\]", "", safe) == diff.replace(OLD, "").replace(NEW, "")
    assert Policy().redact(safe) == safe
    for result in (diff, {"stdout": diff}):
        shown = memory.offload(result)
        assert not any(each in shown or holds(store, each) for each in (OLD, NEW))


@pytest.mark.parametrize(
    "line",
    [
        "mysql \\\n  -u root \\\r\n  -p{}",
        "deploy --password \\\n  {}",
        "curl -s \\\n\t-u maya:{} localhost",
        "curl -umaya:{} localhost",
        "curl --user=maya:{} localhost",
        "cc -DAPI_KEY={} -c main.c",
        "java -Dtoken={} -jar app.jar",
        "-DEPLOY_KEY={}",
        "password\u00a0=\u00a0{}",
    ],
)
def test_a_commands_secret_is_redacted_however_it_is_spaced(line):
    assert re.sub(r"\[redacted [\w ]+\]", "{}", Policy().redact(line.format(NEW))) == line


def test_a_port_on_a_commands_next_line_stays():
    command = "docker run --name mongo \\\n  -p 127.0.0.1:27017:27017 \\\n  --user=app:staff image"
    assert Policy().redact(command) == command
