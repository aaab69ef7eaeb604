// A thinking block's signature binds its reply and everything before it, so the API refuses it once any of that is redacted.
import type { ContentBlock } from './messages.ts';
import type { Reply } from './model.ts';

type Content = ContentBlock[];

const isThinking = ({ type }: ContentBlock) => type === 'thinking' || type === 'redacted_thinking';

const showsRedaction = (content: Content) => JSON.stringify(content).includes('[redacted]');

export const withoutThinking = (content: Content): Content => content.filter((block) => !isThinking(block));

/** Whether the content holds a signature that redaction may have broken. */
export const hasBrokenSignature = (content: Content): boolean => content.some(isThinking) && showsRedaction(content);

/** The reply with no secret in it, in a form that the API accepts back. */
export function redactReply(reply: Reply, redact: (text: string) => string): Reply {
  // The keys of a tool's input come from the model too.
  const redacted: Reply = JSON.parse(JSON.stringify(reply), (_, value: unknown) => {
    if (typeof value === 'string') return redact(value);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [redact(key), item]));
  });
  if (!showsRedaction(redacted.content)) return redacted;
  // A paused turn can be continued only as it was sent.
  const stop = redacted.stop === 'continue' ? 'cut' : redacted.stop;
  return { ...redacted, stop, content: withoutThinking(redacted.content) };
}
