import { randomUUID } from 'node:crypto';
import type { Server } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from 'zod';
import { appId } from './directory.ts';
import { decodeOrRefuse, parseOrRefuse, Violation } from './refusal.ts';
import type { Team } from './team.ts';

const MAX_SOCKETS = 10;
const PING_INTERVAL_MS = 10_000;
const REFRESH_GRACE_MS = 10_000;
const CLOSE_GRACE_MS = 500;

export type EnvelopeType = 'slash_commands' | 'interactive' | 'events_api';

/** What came back for a payload. `lost` says why nothing could. */
export type Outcome = { payload: unknown } | { lost: string };

type Connection = {
  socket: WebSocket;
  state: 'live' | 'retiring' | 'silent';
  waiting: Map<string, (outcome: Outcome) => void>;
};

const ackSchema = z.object({ envelope_id: z.string(), payload: z.unknown().optional() });

/** Slack's end of Socket Mode. */
export class Sockets {
  readonly #team: Team;
  readonly #tickets = new Set<string>();
  readonly #connections = new Set<Connection>();
  #turn = 0;

  constructor(team: Team, server: Server) {
    this.#team = team;
    const upgrades = new WebSocketServer({ noServer: true, autoPong: false });
    server.on('upgrade', (request, socket, head) => {
      socket.on('error', () => socket.destroy());
      if (this.#tickets.delete(request.url ?? '')) upgrades.handleUpgrade(request, socket, head, (ws) => this.#add(ws));
      else socket.end('HTTP/1.1 401 Unauthorized\r\n\r\n');
    });
  }

  /** A path that admits one connection. */
  issueTicket(): string {
    const path = `/link/?ticket=${randomUUID()}`;
    this.#tickets.add(path);
    return path;
  }

  get liveCount(): number {
    return [...this.#connections].filter(({ state }) => state === 'live').length;
  }

  send(type: EnvelopeType, payload: object, retryAttempt: number): Promise<Outcome> {
    const open = [...this.#connections];
    const current = open.filter(({ state }) => state !== 'retiring');
    const candidates = current.length > 0 ? current : open;
    const connection = candidates[this.#turn++ % candidates.length];
    if (!connection) return Promise.resolve({ lost: 'no socket is open' });
    if (connection.state === 'silent') return Promise.resolve({ lost: 'the socket is silent' });
    const isEvent = type === 'events_api';
    const retry = isEvent && { retry_attempt: retryAttempt, retry_reason: retryAttempt > 0 ? 'timeout' : '' };
    const envelope = { envelope_id: randomUUID(), type, accepts_response_payload: !isEvent, payload, ...retry };
    return new Promise((resolve) => {
      connection.waiting.set(envelope.envelope_id, resolve);
      connection.socket.send(JSON.stringify(envelope));
    });
  }

  /** Asks the app to reconnect, as Slack does every few hours. */
  refresh(): void {
    for (const connection of this.#connections) {
      if (connection.state !== 'live') continue;
      connection.state = 'retiring';
      connection.socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
      setTimeout(() => connection.socket.close(), REFRESH_GRACE_MS).unref();
    }
  }

  /** Leaves the sockets open but carries nothing over them, not even pings. */
  silence(): void {
    for (const connection of this.#connections) {
      connection.state = 'silent';
      this.#abandon(connection, 'the socket is silent');
    }
  }

  drop(): void {
    for (const connection of this.#connections) connection.socket.terminate();
    this.#connections.clear();
  }

  /** Closes in good order, so that the app logs no error, but does not wait long for a frozen one. */
  close(): void {
    for (const { socket } of this.#connections) socket.close(1001);
    setTimeout(() => this.drop(), CLOSE_GRACE_MS).unref();
  }

  #add(socket: WebSocket): void {
    socket.on('error', () => socket.terminate());
    if (this.#connections.size >= MAX_SOCKETS) {
      socket.send(JSON.stringify({ type: 'disconnect', reason: 'too_many_websockets' }));
      socket.close();
      return;
    }
    const connection: Connection = { socket, state: 'live', waiting: new Map() };
    const speaks = () => connection.state !== 'silent';
    const pings = setInterval(() => speaks() && socket.ping(), PING_INTERVAL_MS);
    socket.on('ping', (data) => speaks() && socket.pong(data));
    socket.on('message', (data) => this.#receive(connection, data.toString()));
    socket.on('close', () => {
      clearInterval(pings);
      this.#connections.delete(connection);
      this.#abandon(connection, 'the socket closed');
      this.#team.emit('change');
    });
    this.#connections.add(connection);
    const hello = { type: 'hello', num_connections: this.#connections.size, connection_info: { app_id: appId } };
    socket.send(JSON.stringify(hello));
    this.#team.emit('change');
  }

  #receive({ waiting }: Connection, frame: string): void {
    try {
      const { envelope_id, payload } = parseOrRefuse(ackSchema, decodeOrRefuse(frame, 'invalid_ack'), 'invalid_ack');
      waiting.get(envelope_id)?.({ payload });
      waiting.delete(envelope_id);
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      this.#team.recordViolation('socket', error);
    }
  }

  #abandon({ waiting }: Connection, lost: string): void {
    for (const resolve of waiting.values()) resolve({ lost });
    waiting.clear();
  }
}
