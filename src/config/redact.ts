/** A short value or a plain word, such as `postgres`, also occurs in code and prose, which redacting it would mangle. */
export function isDistinctive(secret: string): boolean {
  return secret.length >= 8 && !/^[a-z]{8,11}$/.test(secret);
}

const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Inside a longer text, such as `user:token`, a secret can start at any of three bytes of a base64 group. */
function base64Forms(secret: string): string[] {
  const inner = [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString('base64').slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
  const forms = [Buffer.from(secret).toString('base64'), ...inner];
  return [...forms, ...forms.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'))];
}

function textForms(secret: string): string[] {
  const inQuery = new URLSearchParams({ v: secret }).toString().slice(2);
  return [secret, encodeURIComponent(secret), encodeURI(secret), inQuery, JSON.stringify(secret).slice(1, -1)];
}

/** Removes each secret as it is, and URL-encoded, JSON-escaped or in base64. A plain word goes only as a URL's password. */
export function redactor(secrets: string[]): (text: string) => string {
  const patterns = new Map<string, string>();
  for (const secret of secrets.filter(Boolean)) {
    const distinctive = isDistinctive(secret);
    for (const form of textForms(secret)) {
      patterns.set(form, distinctive ? literal(form) : `(?<=://[^/\\s:@]{0,64}:)${literal(form)}(?=@)`);
    }
    // The base64 program breaks its lines.
    if (distinctive) for (const form of base64Forms(secret)) patterns.set(form, [...form].map(literal).join('\\n?'));
  }
  // Longest first, as one secret may hold another.
  const expressions = [...patterns]
    .sort(([a], [b]) => b.length - a.length)
    .map(([, source]) => new RegExp(source, 'g'));
  return (text) => expressions.reduce((rest, expression) => rest.replace(expression, '[redacted]'), text);
}
