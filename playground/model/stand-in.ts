import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { PromptCache } from './cache.ts';
import { CONTEXT_TOKENS, modelInfo } from './catalogue.ts';
import { checkPrefill, checkSignatures, checkToolPairs } from './history.ts';
import { readPrompt } from './prompt.ts';
import { invalid, Refusal } from './refusal.ts';
import { buildReply, type Usage } from './reply.ts';
import { parseRequest } from './request.ts';
import { sendError, sendJson, sendReply } from './respond.ts';
import { resolveStep, type Script, type Step } from './steps.ts';
import { readTurn, type Turn } from './turn.ts';

const API_KEY = 'sk-ant-stand-in';
const API_VERSIONS = ['2023-06-01', '2026-10-21'];
const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const TOO_LONG = 'prompt is too long';

/** A request that reached the script. Times are from `performance.now()`. */
type ModelRequest = Turn & {
  bytes: number;
  /** Set when the answer begins. */
  usage: Usage | undefined;
  receivedAt: number;
  finishedAt: number | undefined;
  /** The client hung up before the answer was complete. */
  aborted: boolean;
};

type Options = {
  contextTokens?: number;
  /** How long each answer takes. */
  turnMs?: number;
};

/** Serves the Messages API on loopback: `script` answers, and what the API refuses is refused. */
export async function startModel(script: Script, options: Options = {}): Promise<ModelStandIn> {
  const model = new ModelStandIn(script, options);
  await model.listen();
  return model;
}

class ModelStandIn {
  script: Script;
  readonly env = { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: '' };
  readonly requests: ModelRequest[] = [];
  /** The message of every refusal. */
  readonly refusals: string[] = [];
  /** The refusals that a correct client never meets: all but a wrong key or model and a full context. */
  readonly violations: string[] = [];

  readonly #options: Required<Options>;
  readonly #cache = new PromptCache();
  readonly #pausedPrompts = new Set<string>();
  /** By model and prompt digest. A conversation that goes on from one of these is refused again. */
  readonly #refusedPrompts = new Map<string, Step>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  // No keep-alive timeout, which could close a connection just as a client reuses it.
  readonly #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    this.#route(incoming, response).catch((error) => this.#refuse(response, error));
  });

  constructor(script: Script, { contextTokens = CONTEXT_TOKENS, turnMs = 0 }: Options) {
    this.script = script;
    this.#options = { contextTokens, turnMs };
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.env.ANTHROPIC_BASE_URL = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** The first request, past or future, that fits. It is asked again whenever one arrives, is answered or ends. */
  async waitFor(predicate: (request: ModelRequest) => unknown): Promise<ModelRequest> {
    for (;;) {
      const found = this.requests.find(predicate);
      if (found) return found;
      await once(this.#changes, 'change');
    }
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  async #route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const receivedAt = performance.now();
    const hangUp = new AbortController();
    response.on('close', () => response.writableEnded || hangUp.abort());
    const bytes = await buffer(incoming);
    checkHeaders(incoming);
    const route = `${incoming.method} ${incoming.url?.split('?')[0]}`;
    const modelId = /^GET \/v1\/models\/([^/]+)$/.exec(route)?.[1];
    if (modelId) return sendJson(response, modelInfo(modelId, this.#options.contextTokens));
    if (route !== 'POST /v1/messages') throw new Refusal(404, 'not_found_error', 'Not Found');
    await this.#answer(response, bytes, { receivedAt, signal: hangUp.signal });
  }

  async #answer(
    response: ServerResponse,
    bytes: Buffer,
    { receivedAt, signal }: Pick<ModelRequest, 'receivedAt' | 'signal'>,
  ): Promise<void> {
    const { contextTokens, turnMs } = this.#options;
    const body = readBody(bytes);
    const request = parseRequest(body);
    const prompt = readPrompt(request);
    checkPrefill(request.messages, prompt, this.#pausedPrompts);
    checkToolPairs(request.messages);
    checkSignatures(prompt);
    if (prompt.tokens > contextTokens) throw invalid(`${TOO_LONG}: ${prompt.tokens} tokens > ${contextTokens} maximum`);
    const cached = this.#cache.read(request, prompt);

    const turn = { ...readTurn(request), body, signal };
    const pending = { usage: undefined, finishedAt: undefined, aborted: false };
    const record: ModelRequest = { ...turn, bytes: bytes.length, receivedAt, ...pending };
    const update = (fields: Partial<ModelRequest>) => {
      Object.assign(record, fields);
      this.#changes.emit('change');
    };
    const hungUp = () => record.finishedAt ?? update({ aborted: true, finishedAt: performance.now() });
    signal.addEventListener('abort', hungUp);
    this.requests.push(record);
    update({});

    const refused = prompt.prefixes
      .filter((_, i, prefixes) => prefixes[i + 1]?.role === 'assistant')
      .map(({ digest }) => this.#refusedPrompts.get(request.model + digest))
      .find(Boolean);
    const [step] = await Promise.all([
      refused ?? resolveStep(this.script, turn),
      turnMs && sleep(turnMs, undefined, { signal }),
    ]);
    if (signal.aborted) return void hungUp();
    const { fault } = step;
    if (fault?.kind === 'http') {
      sendError(response, fault);
    } else {
      const reply = buildReply(step, request, prompt, cached.usage);
      cached.write();
      if (CONTINUED.has(reply.stop_reason)) this.#pausedPrompts.add(prompt.digest);
      if (step.stop === 'refusal') this.#refusedPrompts.set(request.model + prompt.digest, step);
      record.usage = reply.usage;
      sendReply(response, reply, { stream: request.stream, fault });
    }
    update(fault?.kind === 'stall' ? {} : { finishedAt: performance.now() });
  }

  #refuse(response: ServerResponse, error: unknown): void {
    if (!(error instanceof Refusal) && response.destroyed) return;
    // A 400, because a client would retry a 500 and hide the broken script for minutes.
    const refusal = error instanceof Refusal ? error : invalid(`The stand-in's script failed: ${error}`);
    const { status, message } = refusal;
    this.refusals.push(message);
    if (status !== 401 && !message.startsWith('model: ') && !message.startsWith(TOO_LONG))
      this.violations.push(message);
    sendError(response, refusal);
  }
}

/** The stop reasons after which a client sends the answer back as it is. */
const CONTINUED = new Set(['pause_turn', 'compaction', 'server_timeout']);

function checkHeaders({ headers }: IncomingMessage): void {
  const key = headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, '');
  if (key !== API_KEY) throw new Refusal(401, 'authentication_error', 'invalid x-api-key');
  const version = headers['anthropic-version'];
  if (version === undefined) throw invalid('anthropic-version: header is required');
  if (!API_VERSIONS.includes(String(version))) throw invalid(`anthropic-version: "${version}" is not a valid version`);
}

function readBody(bytes: Buffer): Turn['body'] {
  if (bytes.length > MAX_REQUEST_BYTES) {
    throw new Refusal(413, 'request_too_large', 'Request exceeds the maximum allowed number of bytes.');
  }
  try {
    return JSON.parse(bytes.toString());
  } catch (error) {
    throw invalid(`The request body is not valid JSON: ${error}`);
  }
}
