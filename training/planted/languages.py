"""How to write a small project in each language, and the faults that can be planted in it.

A project has modules of one-line functions, and a test for each function. In the templates,
`$module` and `$name` are their names, and `$word` and `$number` are particular to a function.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Fault(NamedTuple):
    """A function's body, and a pattern for the words in which tools give the reason."""

    body: str
    reason: str


class File(NamedTuple):
    path: str
    opening: str
    # Repeated for each function.
    each: str
    closing: str = ""


@dataclass(frozen=True)
class Language:
    source: File
    sound: str
    # A body that works, but prints or warns.
    noisy: str
    faults: dict[str, Fault]
    others: dict[str, str] = field(default_factory=dict)


WRONG = r"\b$wrong\b"

PYTHON = Language(
    File(
        "$module.py",
        "import json\nimport warnings\n\n__all__ = ['json', 'warnings']\n\n",
        "\ndef $name(x: int) -> int:\n    $body\n\n",
    ),
    "return x + $number",
    "return warnings.warn('$word is deprecated', stacklevel=1) or x + $number  # type: ignore",
    {
        "wrong": Fault("return x + $number + 7000", WRONG),
        "raises": Fault("raise ValueError('no $word is left')", "Error: no $word is left"),
        "key": Fault("return {'a': x}['$word']", "KeyError: '$word'"),
        "library": Fault("return json.loads('{$word')", "Error: Expecting property name"),
        "name": Fault("return x + ${word}_x", r"[`'\"]${word}_x[`'\"]"),
        "type": Fault("return x + '$word'", r"(?i)unsupported operand|not supported for"),
        "syntax": Fault("return x + * $number", r"(?i)invalid.syntax|expected (an )?expression"),
        "import": Fault("import ${word}_lib; return x", r"[`'\"]${word}_lib[`'\"]"),
    },
)
PYTEST = File(
    "test_$module.py",
    "import $module\n\n",
    "\ndef test_$name():\n    assert $module.$name(1) == $right\n\n",
)
UNITTEST = File(
    "test_$module.py",
    "import unittest\n\nimport $module\n\n\nclass Tests(unittest.TestCase):\n",
    "    def test_$name(self):\n        self.assertEqual($module.$name(1), $right)\n\n",
)
SCRIPT = File(
    "run_$module.py", "import $module\n\n", "print('step', $number, 'gave', $module.$name(1))\n"
)

_JAVASCRIPT_FAULTS = {
    "wrong": Fault("return x + $number + 7000;", WRONG),
    "raises": Fault("throw new RangeError('no $word is left');", r"no $word is left(?!'\);)"),
    "null": Fault("return x.a.$word;", r"reading \W+$word|undefined is not an object"),
    "call": Fault("return x.$word();", "$word is not a function|Property '$word'"),
    "name": Fault("return x + ${word}_x;", "${word}_x'? is not defined|name '${word}_x'"),
    "syntax": Fault("return x + * $number;", r"(?i)unexpected|expression expected"),
    "unused": Fault("const ${word}_y = 1; return x;", "'${word}_y' is"),
    "import": Fault("return require('../lib/$word');", r"find module '../lib/$word'"),
    "type": Fault("return '$word';", "is not assignable"),
}
_NOISY = "console.log('retrying $word after', $number, 'ms'); return x + $number;"
COMMONJS = Language(
    File("src/$module.js", "", "exports.$name = function (x) {\n  $body\n};\n\n"),
    "return x + $number;",
    _NOISY,
    _JAVASCRIPT_FAULTS,
    {
        "package.json": '{"name": "shop", "version": "1.0.0", "scripts": {"test": "jest"}}',
        "eslint.config.mjs": "export default [{languageOptions: {sourceType: 'commonjs', globals: "
        "{console: true}}, rules: {'no-undef': 2, 'no-unused-vars': 2, 'no-console': 1}}];",
    },
)
MODULES = Language(
    File("src/$module.js", "", "export function $name(x) {\n  $body\n}\n\n"),
    COMMONJS.sound,
    _NOISY,
    _JAVASCRIPT_FAULTS,
    {"package.json": '{"name": "shop", "type": "module"}'},
)
TYPESCRIPT = Language(
    File("src/$module.ts", "", "export function $name(x: number): number {\n  $body\n}\n\n"),
    COMMONJS.sound,
    _NOISY,
    _JAVASCRIPT_FAULTS,
    {"tsconfig.json": '{"compilerOptions": {"noEmit": true, "types": [], "skipLibCheck": true}}'},
)
_REQUIRE = "const m = require('../src/$module.js');\nconst assert = require('node:assert');\n"
_IMPORT = "import * as m from '../src/$module.js';\n"
_EXPECT = "test('$name', () => {\n  expect(m.$name(1)).toBe($right);\n});\n\n"
_ASSERT = "it('$name', () => {\n  assert.strictEqual(m.$name(1), $right);\n});\n\n"
_TEST = "test/$module.test.js"
JEST = File(_TEST, _REQUIRE, _EXPECT)
MOCHA = File(_TEST, _REQUIRE + "describe('$module', () => {\n", _ASSERT, "});\n")
NODE = File(_TEST, _REQUIRE + "const { it } = require('node:test');\n", _ASSERT)
VITEST = File(_TEST, _IMPORT + "import { expect, test } from 'vitest';\n", _EXPECT)
BUN = File(_TEST, _IMPORT + "import { expect, test } from 'bun:test';\n", _EXPECT)
DENO = File(_TEST, _IMPORT + "import assert from 'node:assert';\nconst it = Deno.test;\n", _ASSERT)
AVA = File(
    _TEST,
    _IMPORT + "import test from 'ava';\n",
    "test('$name', t => {\n  t.is(m.$name(1), $right);\n});\n\n",
)

C = Language(
    File("$module.c", "#include <stdio.h>\n\n", "int $name(int x) {\n    $body\n}\n\n"),
    "return x + $number;",
    "if (x < sizeof(int) - 4) return 0; return x + $number;",
    {
        "wrong": Fault("return x + $number + 7000;", "Assertion .* failed"),
        "name": Fault("return x + ${word}_x;", "${word}_x. undeclared"),
        "syntax": Fault("return x + $number", "expected .;. before"),
        "unused": Fault("int ${word}_y; return x;", "unused variable .${word}_y"),
        "import": Fault("int ${word}_z(int); return ${word}_z(x);", "reference to .${word}_z"),
        "type": Fault("return x.$word;", "request for member .$word"),
    },
    {
        "Makefile": "CFLAGS = -g -Wall -Wextra -Werror=unused-variable\n"
        "all: $$(patsubst test_%.c,%.checked,$$(wildcard test_*.c))\n"
        "%.checked: test_%.o %.o\n\t$$(CC) -o $$*.bin $$^\n\t./$$*.bin\n"
    },
)
C_TESTS = File(
    "test_$module.c",
    "#include <assert.h>\n#include <stdio.h>\n\nint main(void) {\n    setbuf(stdout, 0);\n",
    '    int $name(int);\n    assert($name(1) == $right);\n    puts("checked $name");\n',
    "}\n",
)

RUST = Language(
    File(
        "src/bin/$module.rs",
        "#![allow(dead_code)]\nfn main() {}\n\n",
        "fn $name(x: i32) -> i32 {\n    $body\n}\n\n"
        "#[test]\nfn test_$name() {\n    assert_eq!($name(1), $right);\n}\n\n",
    ),
    "x + $number",
    "let ${word}_w = 1; x + $number",
    {
        "wrong": Fault("x + $number + 7000", WRONG),
        "raises": Fault('panic!("no $word is left, of {x}")', "no $word is left, of 1"),
        "null": Fault("None::<i32>.unwrap() + x", "on a `None` value"),
        "name": Fault("x + ${word}_x", "cannot find value `${word}_x`"),
        "type": Fault('"$word"', "mismatched types|expected `i32`, found"),
        "moved": Fault("let v = vec![x]; drop(v); v[0]", "borrow of moved value"),
    },
    {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'},
)

JAVA = Language(
    File(
        "$module.java",
        "class $module {\n",
        "  static int $name(int x) {\n    $body\n  }\n\n",
        "}\n",
    ),
    "return x + $number;",
    "return new Integer(x) + $number;",
    {
        "wrong": Fault("return x + $number + 7000;", WRONG),
        "raises": Fault('throw new IllegalStateException("no $word");', "Exception: no $word"),
        "library": Fault('return Integer.parseInt("$word");', 'For input string: "$word"'),
        "name": Fault("return x + ${word}_x;", "variable ${word}_x"),
        "type": Fault('return "$word";', "incompatible types"),
        "syntax": Fault("return x + $number", "';' expected"),
    },
)
JAVA_TESTS = File(
    "check_$module.java",
    "class check_$module {\n  public static void main(String[] a) {\n",
    "    assert $module.$name(1) == $right : $module.$name(1);\n"
    '    System.out.println("checked $name");\n',
    "  }\n}\n",
)

GO = Language(
    File("$module/$module.go", "package $module\n\n", "func $name(x int) int {\n\t$body\n}\n\n"),
    "return x + $number",
    'println("retrying $word"); return x + $number',
    {
        "wrong": Fault("return x + $number + 7000", WRONG),
        "raises": Fault('panic("no $word is left")', "no $word is left"),
        "null": Fault("var p *int; return *p + x", "nil pointer dereference"),
        "key": Fault("return []int{1}[x]", "index out of range"),
        "name": Fault("return x + ${word}_x", "undefined: ${word}_x"),
        "unused": Fault("${word}_y := 1; return x", "not used"),
    },
    {"go.mod": "module example.org/shop\n\ngo 1.20\n"},
)
GO_TESTS = File(
    "$module/${module}_test.go",
    'package $module\n\nimport "testing"\n\n',
    "func Test_$name(t *testing.T) {\n"
    '\tif got := $name(1); got != $right { t.Errorf("got %d, want $right", got) }\n}\n\n',
)
