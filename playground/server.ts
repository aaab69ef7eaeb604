import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { perform } from './acts.ts';
import type { HostedRepository } from './github/repository.ts';
import { actSchema, type Branch, type Scene, type Setting } from './protocol.ts';
import type { Remote } from './remote.ts';
import type { Slack } from './slack/stand-in.ts';

/** A push announces itself to nobody. */
const REMOTE_POLL_MS = 700;

const HEADERS = {
  'content-security-policy':
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

type Stage = { slack: Slack; remote: Remote; hosted?: HostedRepository };

type Route = (request: IncomingMessage, response: ServerResponse, query: URLSearchParams) => unknown;

function send(response: ServerResponse, status: number, body: string, type = 'text/plain'): void {
  response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
}

async function asset(name: string, type: string): Promise<Route> {
  const content = await readFile(
    new URL(`dist/playground/page/${name}`, import.meta.resolve('#package')),
    'utf8',
  ).catch(() => {
    throw new Error('The page of the playground is not built. Run npm run build.');
  });
  return (_, response) => send(response, 200, content, type);
}

/** Serves the page on loopback, under a secret path that no other page or user of this machine can guess. */
export async function servePage({ slack, remote, hosted }: Stage, setting: Setting, port: number) {
  const watchers = new Set<ServerResponse>();
  let branches: Branch[] = await remote.branches();
  let shown = '';

  function show(): void {
    const scene: Scene = {
      ...setting,
      messages: slack.messages,
      views: slack.views.filter(({ open }) => open),
      branches,
      pulls: hosted?.pulls.filter(({ state }) => state === 'open') ?? [],
    };
    const event = `data: ${JSON.stringify(scene)}\n\n`;
    if (event !== shown) for (const watcher of watchers) watcher.write(event);
    shown = event;
  }

  const routes: Record<string, Route> = {
    'GET ': await asset('index.html', 'text/html'),
    'GET main.js': await asset('main.js', 'text/javascript'),
    'GET main.css': await asset('main.css', 'text/css'),
    'GET scene': (_, response) => {
      show();
      response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' }).write(shown);
      watchers.add(response.on('close', () => watchers.delete(response)));
    },
    'GET file': async (_, response, query) =>
      send(response, 200, await remote.read(query.get('commit') ?? '', query.get('path') ?? '')),
    'POST act': async (request, response) => {
      await perform(slack, hosted, actSchema.parse(await json(request)));
      show();
      send(response, 200, '');
    },
  };

  const root = `/${randomBytes(16).toString('hex')}/`;
  const server = createServer(async (request, response) => {
    const { method, url = '', headers } = request;
    const [path = '', query] = url.split('?');
    const route = path.startsWith(root) ? routes[`${method} ${path.slice(root.length)}`] : undefined;
    if (!route) return send(response, 404, 'Open the whole address that the playground printed when it started.');
    // Holds even against a page that has learnt the path.
    if (method !== 'GET' && headers.origin !== `http://${headers.host}`) {
      return send(response, 403, "Only the playground's own page may do this.");
    }
    try {
      await route(request, response, new URLSearchParams(query));
    } catch (error) {
      send(response, 400, (error as Error).message);
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`The playground cannot listen on port ${port} (${code}). Give another --port, or none.`);
  });

  const stopListening = slack.onChange(show);
  const poll = setInterval(async () => {
    if (watchers.size === 0) return;
    branches = await remote.branches().catch(() => branches);
    show();
  }, REMOTE_POLL_MS);

  const bound = (server.address() as AddressInfo).port;
  return {
    port: bound,
    url: `http://127.0.0.1:${bound}${root}`,
    stop(): void {
      clearInterval(poll);
      stopListening();
      server.close().closeAllConnections();
    },
  };
}
