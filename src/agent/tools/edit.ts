import { z } from 'zod';
import { defineTool, MAX_FILE_BYTES, permittedFile, touched } from './tool.ts';

/** Turns a file's bytes into a string and back without loss, whatever they are, and brings new text into that form. */
type Codec = { mark: string; open(bytes: Buffer): string; save(text: string): Buffer; adopt(text: string): string };

const BYTES: Codec = {
  mark: '\xEF\xBB\xBF',
  open: (bytes) => bytes.toString('latin1'),
  save: (text) => Buffer.from(text, 'latin1'),
  adopt: (text) => Buffer.from(text).toString('latin1'),
};

function codecOf(bytes: Buffer): Codec {
  const mark = bytes.toString('hex', 0, 2);
  if (bytes.length % 2 !== 0 || (mark !== 'fffe' && mark !== 'feff')) return BYTES;
  const ordered = (buffer: Buffer) => (mark === 'feff' ? Buffer.from(buffer).swap16() : buffer);
  return {
    mark: '\uFEFF',
    open: (buffer) => ordered(buffer).toString('utf16le'),
    save: (text) => ordered(Buffer.from(text, 'utf16le')),
    adopt: (text) => text,
  };
}

const toLf = (text: string) => text.replaceAll('\r\n', '\n');
const toCrlf = (text: string) => text.replaceAll('\n', '\r\n');
const isMostlyCrlf = (text: string) => (text.length - toLf(text).length) * 2 > text.split('\n').length - 1;

export const edit = defineTool({
  name: 'Edit',
  description:
    "Replaces old_string, which must match exactly (without Read's line numbers) and only once unless replace_all is set. Line ends are kept.",
  input: z.object({
    file_path: z.string(),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  readOnly: false,
  subject: (input) => input.file_path,
  async run({ file_path, old_string, new_string, replace_all }, context) {
    if (old_string === '') throw new Error('old_string is empty. To make a file, use Write.');
    if (toLf(old_string) === toLf(new_string)) throw new Error('old_string and new_string are the same.');
    const file = await permittedFile(file_path, 'Edit', context);
    const bytes = Buffer.from(await context.workspace.readFile(file_path, MAX_FILE_BYTES));
    const codec = codecOf(bytes);
    const text = codec.open(bytes);
    const [from, to] = [codec.adopt(toLf(old_string)), codec.adopt(toLf(new_string))];

    const between = toLf(text).split(from);
    const matches = between.length - 1;
    if (matches === 0) {
      const advice = old_string.includes('\uFFFD')
        ? 'Each \uFFFD stands for a byte that is not UTF-8 and cannot be matched: choose text without one.'
        : 'Read the file again, and copy the text with its exact indentation.';
      throw new Error(`old_string is not in ${file_path}. ${advice}`);
    }
    if (matches > 1 && !replace_all) {
      throw new Error(`old_string occurs ${matches} times in ${file_path}. Add lines around it, or set replace_all.`);
    }
    if (bytes.length + matches * (to.length - from.length) > MAX_FILE_BYTES) {
      throw new Error(`That would make ${file_path} larger than ${MAX_FILE_BYTES / 1e6} MB.`);
    }
    await context.workspace.writeFile(file_path, codec.save(replaceBetween(text, between, from, to)));
    return { content: `Edited ${file_path}${matches > 1 ? ` in ${matches} places` : ''}.`, touched: touched(file) };
  },
});

/** `between` is the text split at `from`, with LF line ends. What lies between the matches keeps its own. */
function replaceBetween(text: string, between: string[], from: string, to: string): string {
  let at = 0;
  const take = (piece: string) => {
    const start = at;
    for (let count = 0; count < piece.length; count++) at += text[at] === '\r' && text[at + 1] === '\n' ? 2 : 1;
    return text.slice(start, at);
  };
  const fileIsCrlf = isMostlyCrlf(text);
  const pieces = between.map((piece, index) => {
    if (index === 0) return take(piece);
    const replaced = take(from);
    const isCrlf = replaced.includes('\n') ? isMostlyCrlf(replaced) : fileIsCrlf;
    return (isCrlf ? toCrlf(to) : to) + take(piece);
  });
  return pieces.join('');
}

export const write = defineTool({
  name: 'Write',
  description: 'Writes a whole file, making its folders. To change part of a file, use Edit.',
  input: z.object({ file_path: z.string(), content: z.string() }),
  readOnly: false,
  subject: (input) => input.file_path,
  async run({ file_path, content }, context) {
    const file = await permittedFile(file_path, 'Write', context);
    const replaces = file.kind === 'file' && file.size <= MAX_FILE_BYTES;
    const before = replaces ? await context.workspace.readFile(file_path, MAX_FILE_BYTES) : undefined;
    await context.workspace.writeFile(file_path, before ? inStyleOf(Buffer.from(before), content) : content);
    return { content: `Wrote ${file_path}.`, touched: touched(file) };
  },
});

/** Read shows neither line endings nor a byte-order mark, so a rewrite would silently drop them. */
function inStyleOf(before: Buffer, content: string): Buffer {
  const codec = codecOf(before);
  const old = codec.open(before);
  const text = codec.adopt(isMostlyCrlf(old) ? toCrlf(toLf(content)) : content);
  return codec.save(old.startsWith(codec.mark) && !text.startsWith(codec.mark) ? codec.mark + text : text);
}
