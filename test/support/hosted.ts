import { readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';

/** Points a rig at the stand-in for GitHub. The rig must have a `repository`, and not have started. */
export function hostOn(rig, github, settings) {
  const config = parse(readFileSync(rig.env.TEAM_CONFIG, 'utf8'));
  config.repositories.shop.pull_requests = { url: github.page, token_from: 'API_TOKEN', ...settings };
  writeFileSync(rig.env.TEAM_CONFIG, stringify(config));
  rig.env.API_TOKEN = github.token;
}
