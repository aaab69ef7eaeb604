import { longestBacktickRun } from './safe-markdown.ts';
import { unique } from './unique.ts';

const EXITS = ' exits 0';

export function checkLine(command: string): string {
  const ticks = '`'.repeat(longestBacktickRun(command) + 1);
  const pad = /^[` ]|[` ]$/.test(command) ? ' ' : '';
  return `${ticks}${pad}${command}${pad}${ticks}${EXITS}`;
}

export function checkCommands(doneWhen: string[]): string[] {
  return unique(doneWhen.flatMap((line) => commandOf(line) ?? []));
}

function commandOf(line: string): string | undefined {
  const ticks = /^`+/.exec(line)?.[0];
  if (!ticks || !line.endsWith(ticks + EXITS)) return undefined;
  const inner = line.slice(ticks.length, -(ticks + EXITS).length);
  if (!inner.trim() || inner.match(/`+/g)?.some((run) => run === ticks) || inner.endsWith('`')) return undefined;
  return inner.startsWith(' ') && inner.endsWith(' ') ? inner.slice(1, -1) : inner;
}

const MAX_CRITERION_CHARS = 2000;
const PROGRAM =
  /^(?:cd \S+ && )?(?:[A-Z_]+=\S* )*(?:(?:npm|pnpm|yarn|bunx?|npx|node|deno|python[\d.]*|uvx?|poetry|pdm|hatch|just|task|cargo|go|mvn|gradle|dotnet|swift|flutter|dart|bundle|rake|mix|composer|php|cmake|bazel|nix|zig|sbt|bash|sh|test|grep|diff|Rscript|turbo|nx) \S|(?:make|pytest|tox|nox|ruff|mypy|pyright|flake8|black|tsc|vue-tsc|eslint|biome|prettier|jest|vitest|playwright|rspec|rubocop|phpunit|ctest|golangci-lint|shellcheck|pre-commit)(?: |$)|\.\/\S|[\w./-]+\.sh(?: |$)|[\w./-]*bin\/\w)/;
const VERIFIES =
  /test|spec|lint|check|verify|validate|build|clippy|\b(?:tsc|vet|mypy|pyright|flake8|jest|tox|nox|ci)\b/i;
/** Commands that never end, have placeholders, or change things outside the workspace. */
const UNSAFE_AS_CHECK =
  /<[\w -]+>|(?<!\/)\.\.\.|…|--watch(?!\S*=false)|[ :](?:dev|start|serve|watch|deploy|publish|install)(?: |$)|^sudo /;
const UNQUOTED =
  /(?<![\w`-])(?:(?:npm|pnpm|yarn|bun) (?:run [\w:-]+|test|lint|build|typecheck)|cargo (?:test|build|check|clippy)|go (?:test|vet|build) \.\/\.\.\.|make (?:test|check|lint)|pytest)(?![\w`:-])/g;

const EXIT_ZERO =
  /(?:exits?|returns?) (?:with )?(?:exit )?(?:code |status )?(?:0|zero)\b|exit (?:code|status) (?:is )?0\b/i;
const PASSES = new RegExp(
  `${EXIT_ZERO.source}|\\b(?:pass(?:es|ed|ing)?|succeeds?|successful(?:ly)?|green|clean(?:ly)?|ok|(?:no|zero|0|without) (?:errors?|failures?)|pasan?|passen?t?|passam?|besteht|erfolgreich)\\b|全?部?通[过過]|成功|全绿|无 ?(?:error|错误|报错)|通る|통과|проход\\p{L}*|✅`,
  'giu',
);
const RUNS = /\b(?:(?:re-?)?run(?:s|ning)?|execute|verify|ejecutar|exécuter|executar)\b|运行|执行|実行|실행/giu;
const FILLER =
  /\b(?:all|also|and|are|both|check|checks|command|completes?|confirm|ensure|full|is|it|make sure|must|needs? to|has to|should|stays?|still|suite|tests?|that|the|then|they|to|via|with|locally|again|debe|doit|muss|y|et|und)\b|必须|确保|并且?|[和与且均都需应]/giu;
const CONDITION = /\b(?:unless|if|or|except|before|until|optional(?:ly)?)\b|或|如果/i;
const NEGATION = /\b(?:not|never|no longer|fails?|failing)\b|n't|[不未]|失败/i;

/**
 * Puts "Run `pnpm verify`, must pass" into the form of a check. A criterion that says more than that its commands pass
 * is kept beside its checks.
 */
export function normaliseCriterion(line: string): string[] {
  if (commandOf(line) !== undefined || line.length > MAX_CRITERION_CHARS) return [line];
  const pieces = (line.includes('`') ? line : line.replace(UNQUOTED, '`$&`')).split('`');
  if (pieces.length % 2 === 0) return [line];
  const spans = pieces.filter((_, index) => index % 2 === 1).map((span) => span.trim());
  const words = pieces.filter((_, index) => index % 2 === 0);
  const prose = words.join(' ');
  if (spans.length === 0 || spans.includes('') || CONDITION.test(prose)) return [line];

  const passes = prose.search(PASSES) >= 0;
  const vouched = EXIT_ZERO.test(prose) || (passes && prose.search(RUNS) >= 0 && spans.every((span) => / /.test(span)));
  const fits = (span: string) => (vouched || PROGRAM.test(span)) && !UNSAFE_AS_CHECK.test(span);
  if (!/[\p{L}\p{N}]/u.test(prose.replace(PASSES, ' ').replace(RUNS, ' ').replace(FILLER, ' '))) {
    return spans.every((span) => fits(span) && (passes || VERIFIES.test(span))) ? unique(spans).map(checkLine) : [line];
  }
  if (!line.includes('`')) return [line];
  const saidToPass = (index: number): boolean => {
    const after = (words[index + 1] ?? '').replace(FILLER, ' ').replace(/^[^\p{L}\p{N}✅]+/u, '');
    return after === '' && index + 1 < spans.length ? saidToPass(index + 1) : after.search(PASSES) === 0;
  };
  const commands = spans.filter(
    (span, index) =>
      PROGRAM.test(span) &&
      !NEGATION.test(words.slice(0, index + 1).join(' ')) &&
      !UNSAFE_AS_CHECK.test(span) &&
      (saidToPass(index) || (VERIFIES.test(span) && /[:(：（]\s*$/.test(words[index] ?? '') && passes)),
  );
  return [line, ...unique(commands).map(checkLine)];
}

export const asCriteria = (lines: string[]) => unique(lines.flatMap(normaliseCriterion));
