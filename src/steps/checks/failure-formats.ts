// How the usual test runners, compilers and linters report a failure.

/** Each captures the name of a failing test, file or package. */
const TESTS = [
  /^not ok\b(?: \d+)?(?: -)? (?!.*# (?:TODO|SKIP))(.+)/i, // TAP: node --test, tape, bats
  /^[✖✗✘×✕] +(?!failing tests:|\d+ problems?\b)(?:\d+ +(?=\[))?(.+)/, // node --test, Vitest, Jest, AVA, Playwright
  /^● (?!Console$)(.+)/, // Jest
  /^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - .*)?$/, // pytest
  /^(\S+::.+?) (?:FAILED|ERROR)\b/, // pytest -v
  /^_{3,} (.+) _{3,}$/, // pytest's headings
  /^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)/, // unittest
  /^(?:--- )?FAIL:?\s+(?:\[\s*\]\s*)?(?:\(\s*\d+\/\d+\)\s*)?(.+)/, // Go, Jest, Vitest, nextest, Automake
  /^(?:test )?(.+?) (?:\.\.\.|---) FAILED\b/, // Cargo, Deno
  /^(.+ > .+) FAILED$/, // Gradle
  /^\[ERROR\]\s+([\w.$]+\.[\w$]+(?:\([^)]*\))?(?:\[\d+\])?)(?::\d+|\s+(?:-- )?Time elapsed|\s+»)/, // Maven
  /^Failed ([\w.]+\.\w+.*?) \[/, // dotnet test
  /^\(fail\) (.+)/, // Bun
  /^rspec \S+ # (.+)/, // RSpec
  /^([\w:]+#test_\S+?)(?: \[.*\])?:$/, // Minitest
  /^\d+\) (?!Failure:|Error:)(.+)/, // Mocha, Jasmine, RSpec, PHPUnit, ExUnit
  /^\d+ - (\S+) \((?:Failed|Timeout|SEGFAULT)\)/, // CTest
];

/** Each captures a compiler's or linter's error. The same words may be reported for several places. */
const DIAGNOSTICS = [
  /^(\S+\.\w+:? (?:- )?(?:fatal )?error\b.*)/, // tsc, GCC, Clang, mypy, javac
  /^(\S+\.\w+: [A-Z]+\d+ .*)/, // Ruff, Flake8
  /^\d+:\d+\s+(error\s.*)/, // ESLint
  /^(error\[E\d+\]: .*)/, // rustc
  /^\[warn\] (\S+\.\w+)$/, // Prettier
];

/** Each captures a number of failures from a summary. */
const TOTALS = [
  /^[#ℹ] fail (\d+)/g,
  /(?<![\w.])(\d+) (?:tests? )?(?:failed|failing|failures?|errors?)(?=$|[,;.)]| [|=(]| in\b)/g,
  /\b(?:failures|errors|failed)(?:=|: +)(\d+)/gi,
];

/** What pnpm, Turborepo, Lerna and Docker Compose put before each line of a package's output. */
const PREFIX = /^(?:\S+ test[\w:-]*: |[@\w/.-]+:[\w:-]+: |@[\w/.-]+: |[\w.-]+ +\| )\s*/;

/** What differs between two runs of the same failure: times, ids, temporary paths and positions in a file. */
const VOLATILE = [
  /\b\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b\d\d?:\d\d:\d\d(?:\.\d+)?/g,
  /\(?\b\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?)\b\)?|\[ *\d+%\]/g,
  /(?<=duration_ms:? |seed[:= ] ?)[\d.]+|(?<=\(node:|' \()\d+(?=\))|(?<=localhost:|127\.0\.0\.1:)\d+/gi,
  /\bws_\w+|\b0x[\da-f]+|(?<=\/tmp\/)[^\s/'")]+|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g,
  / ─+$/g, // Playwright pads a heading to a fixed width
  /\d+\) (?=(?:Failure|Error):$)/g,
  /(?<=\.[a-z]{1,5})(?::\d+){1,2}|(?<=\.[a-z]{1,5})\(\d+,\d+\)|(?<=", line )\d+/g,
];

const MAX_LINE_CHARS = 500;

export type LogLine = {
  text: string;
  /** The text without what is volatile. */
  stable: string;
  test?: string;
  diagnostic?: string;
  /** For a line of a summary, the failures that it counts. */
  total?: number;
};

export function readLine(line: string): LogLine {
  const text = line.slice(0, MAX_LINE_CHARS);
  const stable = VOLATILE.reduce((rest, pattern) => rest.replace(pattern, ''), text)
    .replace(/\s+/g, ' ')
    .trim();
  const prefix = PREFIX.exec(stable)?.[0] ?? '';
  const forms = prefix ? [stable, stable.slice(prefix.length)] : [stable];
  const captured = (patterns: RegExp[]) => {
    for (const form of forms) {
      const found = patterns.find((pattern) => pattern.test(form))?.exec(form)?.[1];
      if (found) return form === stable ? found : prefix + found;
    }
    return undefined;
  };
  const test = captured(TESTS);
  if (test) return { text, stable, test };
  const diagnostic = captured(DIAGNOSTICS);
  if (diagnostic) return { text, stable, diagnostic };
  const counts = TOTALS.flatMap((pattern) => [...stable.slice(prefix.length).matchAll(pattern)]);
  return { text, stable, total: counts.length > 0 ? counts.reduce((sum, [, n]) => sum + Number(n), 0) : undefined };
}
