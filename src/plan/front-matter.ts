import matter from 'gray-matter';
import { parseDocument, visit } from 'yaml';
import { splitLines } from './decode.ts';
import { shorten } from './format.ts';

const MAX_FRONT_MATTER_CHARS = 100_000;

type FrontMatter = { ok: true; data: unknown; body: string } | { ok: false; reason: string };

/**
 * A text with no front matter has the data `{}`. With `asText` every value stays the string that was typed, so that
 * `1.10` is not 1.1, and a value that YAML would cut at a `#` is refused.
 */
export function readFrontMatter(text: string, options: { asText?: boolean } = {}): FrontMatter {
  // gray-matter takes quadratic time over a run of blank lines.
  const source = splitLines(text.trimStart())
    .join('\n')
    .replace(/\n(?:[^\S\n]*\n){20,}/g, '\n\n');
  const end = source.indexOf('\n---');
  if (source.startsWith('---') && (end < 0 ? source.length : end) > MAX_FRONT_MATTER_CHARS) {
    return { ok: false, reason: `The front matter is longer than ${MAX_FRONT_MATTER_CHARS} characters.` };
  }
  try {
    // gray-matter evaluates `---js` unless that engine is replaced. Passing options also turns its cache off.
    const yaml = (block: string) => parseYaml(block, options.asText ?? false);
    const { data, content } = matter({ content: source }, { engines: { yaml, javascript: refuse, json: refuse } });
    return { ok: true, data, body: content };
  } catch (error) {
    return {
      ok: false,
      reason: `The front matter is not valid YAML: ${error instanceof Error ? error.message : error}`,
    };
  }
}

function refuse(): never {
  throw new Error('it must begin with a line of three dashes and nothing else');
}

function parseYaml(block: string, asText: boolean): object {
  const document = parseDocument(block, {
    schema: asText ? 'failsafe' : 'core',
    prettyErrors: false,
    logLevel: 'error',
  });
  const fail = (problem: string, offset: number) => {
    const index = block.slice(0, offset).split('\n').length - 1;
    throw new Error(`${problem}, in line ${index + 1}: ${shorten(block.split('\n')[index]?.trim() ?? '', 200)}`);
  };
  const [error] = document.errors;
  if (error) fail(error.message, error.pos[0]);
  if (asText) {
    visit(document, {
      Scalar(_, { type, range }) {
        if (type === 'PLAIN' && range && /^[ \t]*#\S/.test(block.slice(range[1], range[2]))) {
          fail('A value with a # in it needs quotes', range[1]);
        }
      },
    });
  }
  return document.toJS() ?? {};
}
