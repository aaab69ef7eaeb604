import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { event, events, type Reply } from './reply.ts';
import type { Fault } from './steps.ts';

const OVERLOADED = { status: 529, type: 'overloaded_error', message: 'Overloaded' };

type HttpError = { status: number; type: string; message?: string; retryAfterSeconds?: number };

export function sendJson(response: ServerResponse, body: object, status = 200): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, error: HttpError): void {
  const { status, type, message = type, retryAfterSeconds } = error;
  const request_id = `req_${randomUUID()}`;
  response.setHeader('request-id', request_id);
  if (retryAfterSeconds !== undefined) response.setHeader('retry-after', retryAfterSeconds);
  sendJson(response, { type: 'error', error: { type, message }, request_id }, status);
}

/** A stall leaves the response open until the client or the server closes it. */
export function sendReply(
  response: ServerResponse,
  reply: Reply,
  { stream, fault }: { stream: boolean; fault: Exclude<Fault, { kind: 'http' }> | undefined },
): void {
  if (!stream) {
    if (!fault) sendJson(response, reply);
    else if (fault.kind === 'error_event') sendError(response, { ...OVERLOADED, ...fault });
    else if (fault.kind === 'drop') response.destroy();
    return;
  }
  response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8', 'cache-control': 'no-cache' });
  const all = events(reply);
  const sent = (fault ? all.slice(0, Math.ceil(all.length / 2)) : all).join('');
  if (!fault) {
    response.end(sent);
  } else if (fault.kind === 'error_event') {
    const { type, message } = { ...OVERLOADED, ...fault };
    response.end(sent + event('error', { error: { type, message } }));
  } else {
    response.write(sent, () => fault.kind === 'drop' && response.destroy());
  }
}
