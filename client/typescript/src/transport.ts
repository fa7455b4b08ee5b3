import { setTimeout as sleep } from "node:timers/promises";

import type { DescMessage, DescMethodStreaming, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Code, ConnectError, type StreamResponse, type Transport, type UnaryResponse } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";

import type { Connection, TokenSource } from "./connection.js";
import { CharterError, invalidField, reasonOf } from "./errors.js";
import { makeRepeatable, prepare } from "./request.js";

const maxMessageBytes = 64 << 20;
/** gRPC writes a timeout in at most eight digits. */
const maxTimeoutMs = 99_999_999;

export interface CallOptions {
  /** Cancels the call. */
  signal?: AbortSignal;
  /** Bounds the call, retries included, in place of the client's `timeoutMs`. */
  timeoutMs?: number;
}

export interface Policy {
  timeoutMs: number;
  maxAttempts: number;
}

type HeadersInit = ConstructorParameters<typeof Headers>[0];

/** Gives every call its token, its deadline and its retries, and every failure one type. */
export class CharterTransport implements Transport {
  readonly #url: string;
  readonly #token: TokenSource;
  readonly #policy: Policy;
  readonly #http2: Http2SessionManager;
  readonly #grpc: Transport;
  #starting = 0;
  #closed = false;

  constructor({ url, tls, token }: Connection, policy: Policy) {
    this.#url = url;
    this.#token = token;
    this.#policy = policy;
    // Node's default of 10 MB for a connection's buffers would refuse calls while a large result is being sent.
    this.#http2 = new Http2SessionManager(url, { pingIntervalMs: 20_000, pingTimeoutMs: 10_000 }, { ...tls, maxSessionMemory: 1024 });
    this.#grpc = createGrpcTransport({
      baseUrl: url,
      sessionManager: this.#http2,
      readMaxBytes: maxMessageBytes,
      writeMaxBytes: maxMessageBytes,
    });
  }

  async unary<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    signal: AbortSignal | undefined,
    timeoutMs: number | undefined,
    header: HeadersInit,
    input: MessageInitShape<I>,
  ): Promise<UnaryResponse<I, O>> {
    const request = prepare(method, input) as MessageShape<I>;
    const attempts = makeRepeatable(method, request) ? this.#policy.maxAttempts : 1;
    const deadline = performance.now() + checkTimeout(timeoutMs ?? this.#policy.timeoutMs);
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#start(signal, deadline, header, (headers, left) => this.#grpc.unary(method, signal, left, headers, request));
      } catch (error) {
        if (attempt >= attempts || !hasCode(error, Code.Unavailable) || !(await pause(attempt, signal, deadline))) throw error;
      }
    }
  }

  async stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodStreaming<I, O>,
    signal: AbortSignal | undefined,
    timeoutMs: number | undefined,
    header: HeadersInit,
    input: AsyncIterable<MessageInitShape<I>>,
  ): Promise<StreamResponse<I, O>> {
    let refusal: unknown;
    async function* requests() {
      try {
        for await (const init of input) yield prepare(method, init) as MessageShape<I>;
      } catch (error) {
        throw (refusal = error);
      }
    }
    const deadline = timeoutMs === undefined ? Infinity : performance.now() + checkTimeout(timeoutMs);
    const response = await this.#start(signal, deadline, header, (headers, left) =>
      this.#grpc.stream(method, signal, left, headers, requests()),
    ).catch((error: unknown) => {
      throw refusal instanceof CharterError ? refusal : error;
    });
    const explain = (error: unknown) => this.#explain(refusal ?? error, signal);
    async function* replies() {
      try {
        yield* response.message;
      } catch (error) {
        throw explain(error);
      }
    }
    return { ...response, message: replies() };
  }

  close(): void {
    this.#closed = true;
    this.#http2.abort();
  }

  async #start<T>(
    signal: AbortSignal | undefined,
    deadline: number,
    header: HeadersInit,
    send: (headers: Headers, timeoutMs?: number) => Promise<T>,
  ): Promise<T> {
    this.#starting++;
    try {
      const headers = new Headers(header);
      headers.set("authorization", `Bearer ${await this.#getToken(signal, deadline)}`);
      if (this.#closed) throw closedError();
      const left = Math.ceil(deadline - performance.now());
      if (left <= 0) throw deadlineError();
      return await send(headers, left === Infinity ? undefined : left);
    } catch (error) {
      throw this.#explain(error, signal);
    } finally {
      // A connection that nobody awaits would keep the program alive for as long as the system tries to make it.
      if (--this.#starting === 0 && this.#http2.state() === "connecting") this.#http2.abort();
    }
  }

  /** A token source is the user's code, and may hang. */
  async #getToken(signal: AbortSignal | undefined, deadline: number): Promise<string> {
    if (signal?.aborted) throw abortError(signal);
    let release: () => void = () => undefined;
    const stopped = new Promise<never>((_, reject) => {
      const stop = () => {
        reject(signal?.aborted ? abortError(signal) : deadlineError());
      };
      const timer = setTimeout(stop, Math.min(Math.max(deadline - performance.now(), 0), maxTimeoutMs));
      signal?.addEventListener("abort", stop);
      release = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", stop);
      };
    });
    try {
      return await Promise.race([this.#token(), stopped]);
    } catch (cause) {
      throw cause instanceof CharterError
        ? cause
        : new CharterError(`get the token: ${String(cause)}`, Code.Unauthenticated, "", { cause });
    } finally {
      release();
    }
  }

  #explain(error: unknown, signal: AbortSignal | undefined): CharterError {
    if (error instanceof CharterError) return error;
    if (signal?.aborted) return abortError(signal);
    if (this.#closed) return closedError();
    const cause = ConnectError.from(error);
    const { code, rawMessage } = cause;
    if (cause.metadata.has("grpc-status") || rawMessage.startsWith("HTTP ") || code === Code.ResourceExhausted) {
      return new CharterError(rawMessage, code, reasonOf(cause), { cause });
    }
    if (code === Code.DeadlineExceeded) return new CharterError(`the server at ${this.#url} did not answer in time`, code, "", { cause });
    if (rawMessage.startsWith("serialize binary: ")) return invalidField("request", rawMessage.replace("serialize binary: ", ""));
    // Connect has several codes for a connection that fails or breaks. To gRPC they are all one, which may be retried.
    return new CharterError(`cannot reach the server at ${this.#url}: ${rawMessage}`, Code.Unavailable, "", { cause });
  }
}

export function hasCode(error: unknown, ...codes: Code[]): error is CharterError {
  return error instanceof CharterError && codes.includes(error.code);
}

/** Waits after a failed attempt, longer after each, and reports whether there is time for another. */
export async function pause(attempt: number, signal: AbortSignal | undefined, deadline = Infinity): Promise<boolean> {
  const ms = (40 << Math.min(attempt, 6)) * (1 + Math.random() / 2);
  const left = deadline - performance.now();
  try {
    await sleep(Math.max(Math.min(ms, left), 0), undefined, { signal });
  } catch {
    throw abortError(signal);
  }
  return ms < left;
}

export function checkTimeout(timeoutMs: number): number {
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0)) throw invalidField("timeoutMs", "is not a number of milliseconds");
  return Math.min(timeoutMs, maxTimeoutMs);
}

export function abortError(signal: AbortSignal | undefined): CharterError {
  const cause: unknown = signal?.reason;
  const timedOut = cause instanceof Error && cause.name === "TimeoutError";
  return new CharterError(
    timedOut ? "the deadline has passed" : "the call was cancelled",
    timedOut ? Code.DeadlineExceeded : Code.Canceled,
    "",
    { cause },
  );
}

function deadlineError(): CharterError {
  return new CharterError("the deadline has passed", Code.DeadlineExceeded);
}

function closedError(): CharterError {
  return new CharterError("the client is closed", Code.Canceled);
}
