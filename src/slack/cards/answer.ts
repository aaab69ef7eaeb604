// The answer to a question: an agent's Markdown, shown in full.

import { postKey } from '../../domain/post.ts';
import { type Run, requesterOf } from '../../domain/run.ts';
import { shorten } from '../../plan/format.ts';
import { fit, message, note, type Part } from '../blocks/layout.ts';
import { brief, code, join, markdown, md, mention } from '../blocks/text.ts';
import type { Rendered, RenderOptions } from './view.ts';

/** Each stretch of prose or code takes a block, and a message has 50. */
const MAX_STRETCHES = 35;
const FILE = 'answer.md';

const FENCE = /^ *```[^`\n]*\n([\s\S]*?)(?:\n *``` *$|(?![\s\S]))/m;

function partsOf(text: string): Part[] {
  const stretches = text.split(FENCE);
  if (stretches.length > MAX_STRETCHES) return [markdown(text)];
  return stretches.map((stretch, i) => (i % 2 ? { title: md``, code: stretch } : markdown(stretch.trim())));
}

export function answerPost(text: string, key: string, run: Run, { maxChars }: RenderOptions): Rendered {
  const heading = md`${mention(requesterOf(run).id)}, here is the answer.`;
  const start = shorten(text, Math.floor(maxChars * 0.9));
  const { blocks, whole } = fit(partsOf(start), maxChars - 400);
  const isCut = start !== text || whole !== undefined;
  const more = isCut ? note(md`✂️ Too long for a message. All of it follows as ${code(FILE)}.`) : [];
  return {
    message: message(join([heading, brief(text, 200)], ' '), note(heading), blocks, more),
    overflows: isCut ? [{ key: postKey.overflow(key), name: FILE, title: 'The answer, in full', text }] : [],
  };
}
