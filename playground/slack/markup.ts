import { channels, profiles, userGroup } from './directory.ts';

/** Slack also links bare host names; these are the common endings. */
const address =
  /\bhttps?:\/\/[^\s<>|`]*[^\s<>|`.,;:!?)'"*_~”’]|(?<![\w@./-])(?:[\w.+-]+@)?(?:[a-z\d-]+\.)+(?:com|org|net|io|dev)\b(?:\/[\w/%#=?&-]*)?/gi;
const name = /(?<![\w/])[@#][\w-]+/g;
const pickedUser = /<@U[A-Z\d]+>/;
const typedToken = new RegExp(`${pickedUser.source}|${address.source}|${name.source}|[&<>]`, 'gi');

/** A control sequence such as `<@U1>`, `<!here>` or `<https://example.com|label>`. */
export const control = /<([@#!][^<>|\s]+|[a-z][a-z\d+.-]*:[^<>|\s]+)(?:\|([^<>]*))?>/gi;

const escapeEntities = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export const decodeEntities = (text: string): string =>
  text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

function targetOfAddress(text: string): string {
  if (/^https?:/i.test(text)) return text;
  return text.includes('@') ? `mailto:${text}` : `http://${text}`;
}

const targetOfName = new Map<string, string>([
  ...['here', 'channel', 'everyone'].map((range) => [`@${range}`, `!${range}`] as const),
  ...profiles.map((user) => [`@${user.name}`, `@${user.id}`] as const),
  ...Object.entries(channels).map(([channel, id]) => [`#${channel}`, `#${id}`] as const),
  [`@${userGroup.handle}`, `!subteam^${userGroup.id}`],
]);

/** The targets of the control sequences that Slack would add to unmarked text. */
export const linkedAddresses = (text: string): string[] => (text.match(address) ?? []).map(targetOfAddress);
export const linkedNames = (text: string): string[] =>
  (text.match(name) ?? []).flatMap((found) => targetOfName.get(found) ?? []);

/**
 * What an app receives when a person types `text`. `@member` and `<@U0MEMBER>` both stand for picking that user.
 * Commands label their mentions, and get no control sequences at all without `should_escape`.
 */
export function asTyped(text: string, into: 'message' | 'command' | 'unescaped command'): string {
  if (into === 'unescaped command') return escapeEntities(text);
  return text.replace(typedToken, (token) => {
    const picked = profiles.find(({ id }) => token === `<@${id}>`);
    const typed = picked ? `@${picked.name}` : token;
    const named = targetOfName.get(typed);
    if (named) return into === 'command' && !named.startsWith('!') ? `<${named}|${typed.slice(1)}>` : `<${named}>`;
    const escaped = escapeEntities(token);
    const [target] = linkedAddresses(token);
    if (!target) return escaped;
    return target === token ? `<${escaped}>` : `<${escapeEntities(target)}|${escaped}>`;
  });
}

/** What macOS and phones do to a text before Slack sees it. */
export const withSmartPunctuation = (text: string): string =>
  text
    .replaceAll('--', '—')
    .replace(/(?<!\S)"/g, '“')
    .replaceAll('"', '”')
    .replace(/(?<!\S)'/g, '‘')
    .replaceAll("'", '’');
