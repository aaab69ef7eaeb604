const MAX_UNREVIEWED_FILES = 20;

// Matched against `words`. A bare "token", "hash", "key" or "session" is too common in other code to count.
const SECURITY_TOPICS: [topic: string, pattern: RegExp][] = [
  ['auth', /\b(o?auth[nz]?|(un)?authenticat\w*|(un)?authori[sz]\w*|login|logout|signin|jwt|oidc|saml|sso|csrf|rbac)\b/],
  ['auth', /\b(access|refresh|bearer|session) (tokens?|cookies?)\b/],
  ['crypto', /\b(crypto(graph\w*)?|(en|de)crypt\w*|(de)?cipher\w*|[bs]crypt|argon2\w*|pbkdf2|hmac|tls|x509|hashlib)\b/],
  ['secrets', /\b(secrets?|passwords?|passwd|passphrases?|credentials?|(api|private|signing) ?keys?)\b/],
];
const SECRET_FILE = /(^|\/)\.env(\.[^/]*)?$|\.(pem|key|p12|pfx|jks)$/i;

/** Why the code and security reviewers must join the verifier; undefined when they need not. */
export function needsReviewers(paths: string[], patch: string): string | undefined {
  for (const path of paths) {
    const topic = SECRET_FILE.test(path) ? 'secrets' : securityTopic(path);
    if (topic) return `The change touches ${topic}: ${path}`;
  }
  if (paths.length > MAX_UNREVIEWED_FILES) return `The change touches ${paths.length} files`;
  const changedLines = patch.split('\n').filter((line) => /^[+-]/.test(line));
  const topic = securityTopic(changedLines.join('\n'));
  return topic && `The changed lines deal with ${topic}`;
}

function securityTopic(text: string): string | undefined {
  const haystack = words(text);
  return SECURITY_TOPICS.find(([, pattern]) => pattern.test(haystack))?.[0];
}

/** Splits identifiers, so that `requireAuth` and `API_KEY` are found and `author` is not. */
function words(text: string): string {
  return text.replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]|(?<=auth)(?=\d)/g, ' ').toLowerCase();
}
