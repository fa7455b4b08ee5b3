import { isAbsolute, join } from "node:path";

import { type Action, actionInit } from "../action.js";
import { permitted, violationText } from "../effect.js";
import { invalidField } from "../errors.js";
import { Effect, type ExplainActionResponse, type Violation } from "../gen/charter/v1/action_pb.js";
import type { Session } from "../session.js";

/** An action, and what else its tool may take it to mean. */
export interface Call {
  action: Action;
  /** Other folders from which its relative paths may start. */
  folders?: readonly string[];
  /** The action less the arguments that the tool's schema lacks, and that the tool may so ignore. */
  declared?: Action;
  /** The action less a working folder that the schema lacks. */
  unmoved?: Action;
}

type Alias = { cwd: string } | { reads: string } | { writes: string };

/** Has every reading of a call judged. Those that aliases can stand for go with the check, where they can only make it stricter. */
export class Readings {
  readonly aliases: Alias[];
  /** The warnings that only a reading with no alias earns. */
  readonly warnings: Violation[] = [];
  readonly #explained = new Map<Alias | undefined, Promise<ExplainActionResponse>>();

  private constructor(
    readonly session: Session,
    readonly call: Call,
  ) {
    this.aliases = this.#inFolders(call.action);
  }

  /** @throws {CharterError} an InvalidArgument, if an argument that the tool may ignore hides from the check a rule that stops the call. */
  static async of(session: Session, call: Call): Promise<Readings> {
    const readings = new Readings(session, call);
    if (call.declared ?? call.unmoved) await readings.#addIgnored();
    return readings;
  }

  /** Returns the effect that a check with the aliases would have. */
  async effect(): Promise<Effect> {
    const effects = (await this.#explainAll()).map(({ effect }) => effect);
    return effects.reduce((strictest, effect) => (effect > strictest ? effect : strictest));
  }

  async #addIgnored(): Promise<void> {
    const { declared, unmoved } = this.call;
    const sent = await this.#explainAll();
    // A command keeps its folder, since most shells take one, and `rm *` in another folder is honest work.
    const actions = [declared, sent.some(({ runs }) => runs.length > 0) ? undefined : unmoved].filter((action) => action !== undefined);
    const others = await Promise.all(
      actions.flatMap((action) => [undefined, ...this.#inFolders(action)].map((alias) => this.#explain({ ...action, ...alias }))),
    );
    for (const kind of ["reads", "writes"] as const) {
      const paths = (all: ExplainActionResponse[]) =>
        new Set(all.flatMap((seen) => (kind === "reads" ? seen.readTargets : seen.writeTargets)).map(({ path }) => path));
      const judged = paths(sent);
      for (const path of paths(others)) if (path && !judged.has(path)) this.aliases.push({ [kind]: path } as Alias);
    }

    // No alias can stand for a command, a file's text or a condition on the arguments.
    const met = (await this.#explainAll()).flatMap(({ violations }) => violations);
    if (met.some(({ effect }) => effect === Effect.DENY)) return;
    for (const violation of others.flatMap(({ violations }) => violations)) {
      if (
        met.some(
          ({ ruleId, effect, confirm }) => ruleId === violation.ruleId && effect === violation.effect && confirm === violation.confirm,
        )
      )
        continue;
      if (!permitted(violation.effect))
        throw invalidField("arguments", `the tool may ignore those that its schema lacks, and without them, ${violationText(violation)}`);
      met.push(violation);
      this.warnings.push(violation);
    }
  }

  #inFolders({ cwd = "" }: Action): { cwd: string }[] {
    return isAbsolute(cwd) ? [] : (this.call.folders ?? []).map((folder) => ({ cwd: join(folder, cwd) }));
  }

  /** Explains the action, and the action that each alias stands for, each once. */
  #explainAll(): Promise<ExplainActionResponse[]> {
    const { action } = this.call;
    const actionOf = (alias?: Alias): Action => {
      if (!alias || "cwd" in alias) return { ...action, ...alias };
      return "reads" in alias
        ? { tool: "Read", cwd: action.cwd, path: alias.reads }
        : { tool: "Write", cwd: action.cwd, path: alias.writes };
    };
    for (const alias of [undefined, ...this.aliases]) {
      if (!this.#explained.has(alias)) this.#explained.set(alias, this.#explain(actionOf(alias)));
    }
    return Promise.all(this.#explained.values());
  }

  #explain(action: Action): Promise<ExplainActionResponse> {
    return this.session.client.actions.explainAction({ sessionId: this.session.id, action: actionInit(action) });
  }
}
