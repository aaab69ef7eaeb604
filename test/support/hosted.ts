import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gitListener } from './git-http.ts';

/** Points a rig at the stand-in for GitHub. The rig must have a `repository`, and not have started. */
export function hostOn(rig, github, settings) {
  rig.configure(({ repositories: { shop } }) => {
    shop.pull_requests = { url: github.page, token_from: 'API_TOKEN', ...settings };
  });
  rig.env.API_TOKEN = github.token;
}

/** The same as a GitHub App. The bot gets no token, and git too takes only those that the App is issued. */
export function installOn(rig, github, { publicKey, privateKey }, settings) {
  const key = join(rig.root, 'app.pem');
  writeFileSync(key, privateKey);
  const git = gitListener(rig.root, (token) => github.tokens.has(token) && 'write');
  github.conditions.appKey = publicKey;
  github.conditions.git = (request, response) =>
    git(Object.assign(request, { url: request.url.replace('/acme/shop', '/remote') }), response);
  rig.configure(({ repositories }) => {
    repositories.shop = {
      url: `${github.page}.git`,
      pull_requests: { host: 'github', app: { id: 1, key }, ...settings },
    };
  });
}
