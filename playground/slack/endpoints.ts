import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { Failure, Faults } from './faults.ts';
import { RateLimited } from './rate-limits.ts';
import { decodeOrRefuse, parseOrRefuse, Refusal, Violation } from './refusal.ts';
import type { Responses } from './responses.ts';
import type { Call, Team } from './team.ts';
import type { Uploads } from './uploads.ts';
import type { WebApi } from './web-api.ts';

type Services = {
  team: Team;
  faults: Faults;
  webApi: WebApi;
  responses: Responses;
  uploads: Uploads;
};

type Answer = {
  status: number;
  body: { ok: boolean; error?: string; response_metadata?: object };
  retryAfterSeconds?: number;
};

const argsSchema = z.record(z.string(), z.unknown());

function readArgs(request: IncomingMessage, body: Buffer, query: URLSearchParams): Record<string, unknown> {
  if (!request.headers['content-type']?.includes('json')) {
    return Object.fromEntries([...query, ...new URLSearchParams(body.toString())]);
  }
  return parseOrRefuse(argsSchema, decodeOrRefuse(body.toString(), 'invalid_json'), 'json_not_object');
}

async function readUpload(request: IncomingMessage, body: Buffer): Promise<Buffer> {
  const type = request.headers['content-type'];
  if (!type?.startsWith('multipart/')) return body;
  const form = await new Response(new Uint8Array(body), { headers: { 'content-type': type } }).formData();
  const file = [...form.values()].find((part) => typeof part !== 'string');
  if (!file) throw new Violation('no_file_data');
  return Buffer.from(await file.arrayBuffer());
}

function failed(failure: Failure): Answer {
  if ('error' in failure) return { status: 200, body: { ok: false, error: failure.error } };
  const { status, retryAfterSeconds = status === 429 ? 1 : undefined } = failure;
  return { status, retryAfterSeconds, body: { ok: false, error: status === 429 ? 'ratelimited' : `http_${status}` } };
}

function refused(refusal: Refusal, status: number): Answer {
  if (refusal instanceof RateLimited) return failed({ status: 429, retryAfterSeconds: refusal.retryAfterSeconds });
  const detail = refusal.message !== refusal.code && {
    response_metadata: { messages: [`[ERROR] ${refusal.message}`] },
  };
  return { status, body: { ok: false, error: refusal.code, ...detail } };
}

/** Serves `/api/<method>`, `/response/<id>` and `/upload/<id>`, with the planned faults. */
export function createEndpoints({ team, faults, webApi, responses, uploads }: Services): RequestListener {
  async function serve(request: IncomingMessage, response: ServerResponse, body: Buffer): Promise<void> {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
    const [, area, name = ''] = pathname.split('/');
    const method = { api: name, response: 'response_url', upload: 'upload' }[area ?? ''];
    if (!method) return void response.writeHead(404).end();

    const call: Call = { method, args: {}, atMs: performance.now() };
    let fault: ReturnType<Faults['take']>;
    let answer: Answer;
    try {
      const { token, ...args } = area === 'upload' ? { token: undefined } : readArgs(request, body, searchParams);
      call.args = args;
      await faults.runHooks(call, 'before');
      fault = faults.take(call);
      if (typeof fault === 'object') {
        answer = failed(fault);
        if (area !== 'api' && answer.status === 200) answer.status = 400;
      } else {
        const bearer = request.headers.authorization?.replace(/^Bearer ?/, '');
        const result = area === 'api' && webApi.invoke(call, bearer || token);
        if (area === 'response') responses.receive(name, args);
        if (area === 'upload') uploads.receive(name, await readUpload(request, body));
        answer = { status: 200, body: { ok: true, ...result } };
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error instanceof Violation) team.recordViolation(method, error);
      answer = refused(error, area === 'api' ? 200 : error.code.endsWith('_url') ? 404 : 400);
    }
    call.error = answer.body.error;
    team.calls.push(call);
    team.emit('change');
    await faults.runHooks(call, 'after');
    if (fault === 'lose answer') return void response.destroy();
    response.writeHead(answer.status, {
      'content-type': 'application/json; charset=utf-8',
      ...(answer.body.ok && { 'x-oauth-scopes': team.manifest.scopes.join(',') }),
      ...(answer.retryAfterSeconds !== undefined && { 'retry-after': String(answer.retryAfterSeconds) }),
    });
    response.end(JSON.stringify(answer.body));
  }

  return async (request, response) => {
    // An app that is killed in mid-request has made no call.
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    await serve(request, response, body).catch((error: unknown) => {
      team.recordViolation(request.url ?? '', new Violation('stand_in_failed', String(error)));
      response.writeHead(500).end();
    });
  };
}
