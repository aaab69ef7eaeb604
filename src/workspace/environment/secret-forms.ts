// The encodings in which tools print and store a secret.

/** Inside a longer text, such as `user:token`, a secret can start at any of three bytes of a base64 group. */
export function base64Forms(secret: string): string[] {
  const inner = [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    return bytes.toString('base64').slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
  const forms = [Buffer.from(secret).toString('base64'), ...inner];
  return [...forms, ...forms.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'))];
}

export function textForms(secret: string): string[] {
  const inQuery = new URLSearchParams({ v: secret }).toString().slice(2);
  return [secret, encodeURIComponent(secret), encodeURI(secret), inQuery, JSON.stringify(secret).slice(1, -1)];
}
