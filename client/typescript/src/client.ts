/// <reference lib="esnext.disposable" preserve="true" />
import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Code, createClient, type Client as ServiceClient } from "@connectrpc/connect";

import { type ConnectionOptions, resolveConnection } from "./connection.js";
import { CharterError, invalidField } from "./errors.js";
import { AccessService } from "./gen/charter/v1/access_pb.js";
import { ActionService } from "./gen/charter/v1/action_pb.js";
import { AuditService, type WatchEventsRequestSchema, type WatchEventsResponse } from "./gen/charter/v1/audit_pb.js";
import { ConstitutionService } from "./gen/charter/v1/constitution_pb.js";
import { type Escalation, EscalationService, EscalationState } from "./gen/charter/v1/escalation_pb.js";
import { EvidenceService } from "./gen/charter/v1/evidence_pb.js";
import { ExceptionService } from "./gen/charter/v1/exception_pb.js";
import { FleetService } from "./gen/charter/v1/fleet_pb.js";
import { InsightService } from "./gen/charter/v1/insight_pb.js";
import { RoutingService } from "./gen/charter/v1/routing_pb.js";
import { SessionService } from "./gen/charter/v1/session_pb.js";
import { SignOnService } from "./gen/charter/v1/sign_on_pb.js";
import { SkillService } from "./gen/charter/v1/skill_pb.js";
import { WebhookService } from "./gen/charter/v1/webhook_pb.js";
import { Session, type SessionInit } from "./session.js";
import { type CallOptions, CharterTransport, checkTimeout, hasCode, pause, type Policy } from "./transport.js";

/** Keeps each call of a wait shorter than a proxy lets a silent one last. */
const waitRoundMs = 50_000;
/** How long past a wait's end its last answer may take. */
const lastAnswerMs = 1000;

export interface Options extends ConnectionOptions {
  /** Bounds each call, retries included. It is 30 seconds by default, and does not apply to streams. */
  timeoutMs?: number;
  /** How often a call that is safe to repeat is tried while the server is unavailable: 4 by default. */
  maxAttempts?: number;
}

export interface WaitOptions {
  /** Ends the wait with an error. */
  signal?: AbortSignal;
  /** Ends the wait with the escalation still open. By default it lasts for as long as it takes. */
  timeoutMs?: number;
}

/** Returns a client. It connects on the first call, so a server that is down is not an error here. */
export function connect(options?: Options): Client {
  return new Client(options);
}

/**
 * A connection to Charter. It reconnects by itself, and keeps a program alive only during a call.
 * Its fields are the generated service clients, with the token, deadlines and safe retries added.
 */
export class Client implements Disposable {
  readonly access: ServiceClient<typeof AccessService>;
  readonly actions: ServiceClient<typeof ActionService>;
  readonly audit: ServiceClient<typeof AuditService>;
  readonly constitution: ServiceClient<typeof ConstitutionService>;
  readonly escalations: ServiceClient<typeof EscalationService>;
  readonly evidence: ServiceClient<typeof EvidenceService>;
  readonly exceptions: ServiceClient<typeof ExceptionService>;
  readonly fleets: ServiceClient<typeof FleetService>;
  readonly insight: ServiceClient<typeof InsightService>;
  readonly routing: ServiceClient<typeof RoutingService>;
  readonly sessions: ServiceClient<typeof SessionService>;
  readonly signOn: ServiceClient<typeof SignOnService>;
  readonly skills: ServiceClient<typeof SkillService>;
  readonly webhooks: ServiceClient<typeof WebhookService>;

  readonly #policy: Policy;
  readonly #transport: CharterTransport;

  constructor({ timeoutMs = 30_000, maxAttempts = 4, ...connection }: Options = {}) {
    if (!Number.isInteger(maxAttempts) || maxAttempts < 1) throw invalidField("maxAttempts", "is not a whole number of at least 1");
    this.#policy = { timeoutMs: checkTimeout(timeoutMs), maxAttempts };
    const transport = (this.#transport = new CharterTransport(resolveConnection(connection), this.#policy));
    this.access = createClient(AccessService, transport);
    this.actions = createClient(ActionService, transport);
    this.audit = createClient(AuditService, transport);
    this.constitution = createClient(ConstitutionService, transport);
    this.escalations = createClient(EscalationService, transport);
    this.evidence = createClient(EvidenceService, transport);
    this.exceptions = createClient(ExceptionService, transport);
    this.fleets = createClient(FleetService, transport);
    this.insight = createClient(InsightService, transport);
    this.routing = createClient(RoutingService, transport);
    this.sessions = createClient(SessionService, transport);
    this.signOn = createClient(SignOnService, transport);
    this.skills = createClient(SkillService, transport);
    this.webhooks = createClient(WebhookService, transport);
  }

  /** Starts a session, or finds the one that has the `externalId`. Only with that id is the call safe to repeat, and so retried. */
  async startSession(init: SessionInit, options?: CallOptions): Promise<Session> {
    const { session, agentToken } = await this.sessions.startSession(init, options);
    if (!session) throw new CharterError("the server's answer has no session", Code.Internal);
    return new Session(this, session.id, { task: session.task, agentToken });
  }

  /** Starts a session, does the work, and ends the session however the work ends. */
  async withSession<T>(init: SessionInit, work: (session: Session) => T | Promise<T>, options?: CallOptions): Promise<T> {
    const session = await this.startSession(init, options);
    let value: T;
    try {
      value = await work(session);
    } catch (error) {
      // The work's error matters more, and the server closes the account of a session that goes silent.
      await session.end().catch(() => undefined);
      throw error;
    }
    await session.end();
    return value;
  }

  /** Returns a handle on a session that exists already. It makes no call. */
  session(id: string): Session {
    return new Session(this, id);
  }

  /**
   * Returns an escalation once it is no longer open. After an approval, check the action again.
   * Once it has begun, the wait outlasts lost connections and restarts.
   */
  async wait(escalationId: string, { signal, timeoutMs = Infinity }: WaitOptions = {}): Promise<Escalation> {
    checkTimeout(timeoutMs);
    const deadline = performance.now() + timeoutMs;
    const ask = async (roundMs: number, callMs: number) => {
      const request = { id: escalationId, timeout: durationFromMs(Math.ceil(roundMs)) };
      const { escalation } = await this.escalations.waitForEscalation(request, { signal, timeoutMs: callMs });
      if (!escalation) throw new CharterError("the server's answer has no escalation", Code.Internal);
      return escalation;
    };
    // The first call returns at once, so that a server that is away is told from one that goes away.
    let latest = await ask(0, this.#policy.timeoutMs);
    for (let failures = 0, left; latest.state === EscalationState.OPEN && (left = deadline - performance.now()) > 0;) {
      try {
        latest = await ask(Math.min(waitRoundMs, left), Math.min(waitRoundMs + this.#policy.timeoutMs, left + lastAnswerMs));
        failures = 0;
      } catch (error) {
        if (!hasCode(error, Code.Unavailable, Code.ResourceExhausted, Code.DeadlineExceeded)) throw error;
        await pause(++failures, signal, deadline);
      }
    }
    return latest;
  }

  /**
   * Yields ledger entries as they are committed, in batches, each with the cursor that resumes after it.
   * The first batch is empty, and says that the watch has begun. From then on the watch outlasts lost
   * connections and restarts, and neither misses nor repeats an entry.
   */
  async *watch(
    request: MessageInitShape<typeof WatchEventsRequestSchema> = {},
    { signal }: { signal?: AbortSignal } = {},
  ): AsyncGenerator<WatchEventsResponse, never> {
    const resume = { ...request };
    let begun = false;
    for (let failures = 1; ; failures++) {
      // Leaving the loop does not by itself close Connect's stream, which would keep the program alive.
      const left = new AbortController();
      try {
        for await (const batch of this.audit.watchEvents(resume, {
          signal: signal ? AbortSignal.any([signal, left.signal]) : left.signal,
        })) {
          begun = true;
          failures = 1;
          if (batch.cursor) Object.assign(resume, { cursor: batch.cursor, fromStart: false });
          yield batch;
        }
        throw new CharterError("the server ended the stream", Code.Unavailable);
      } catch (error) {
        // The next stream may carry a newer token.
        const renewable = begun && failures === 1 && error instanceof CharterError && error.reason === "TOKEN_EXPIRED";
        const transient = renewable || hasCode(error, Code.Unavailable, Code.ResourceExhausted);
        if (!transient || (!begun && failures >= this.#policy.maxAttempts)) throw error;
      } finally {
        left.abort();
      }
      await pause(failures, signal);
    }
  }

  /** Ends the connection, and with it every call and stream. */
  close(): void {
    this.#transport.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
