export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function shorten(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Ends a text with a full stop, unless it has an ending of its own. */
export function sentence(text: string): string {
  return text.trimEnd().replace(/(?<![.!?…。])$/, '.');
}
