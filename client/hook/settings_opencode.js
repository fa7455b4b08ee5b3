// Written by `charter install opencode`, which also updates it. It passes OpenCode's events to
// Charter's hook and carries out the answers. It decides nothing, but denies a call that gets no answer.
import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"

const command = "$COMMAND"
const timeout = "$TIMEOUT"

const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n")
const textOf = (parts) => paragraphs(...parts.map((part) => part.type === "text" && !part.synthetic && part.text))

function runHook(command, event) {
  return new Promise((resolve, reject) => {
    const child = spawn(command, { shell: true, cwd: event.cwd, stdio: "pipe" })
    const printed = []
    const complaints = []
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      reject(new Error("it gave no answer in time"))
    }, timeout)
    child.stdout.on("data", (chunk) => printed.push(chunk))
    child.stderr.on("data", (chunk) => complaints.push(chunk))
    child.stdin.on("error", () => {}) // The exit status tells of a hook that did not read its event.
    child.on("error", reject)
    child.on("close", (status) => {
      clearTimeout(timer)
      if (status === 0) resolve(Buffer.concat(printed).toString())
      else reject(new Error(Buffer.concat(complaints).toString().trim() || `it exited with ${status}`))
    })
    child.stdin.end(JSON.stringify(event))
  })
}

export const Charter = async ({ client, directory }) => {
  // The user and the project may each have this plugin. The first to load runs the hooks of both, which settle who judges.
  const loaded = (globalThis[Symbol.for("charter.plugins")] ??= new Map())
  const first = loaded.get(directory)
  if (first) {
    first.commands.add(command)
    return first.heirs.pop() ?? {}
  }
  const commands = new Set([command])
  // OpenCode loads its plugins again for a turn that goes on while it exits. The new one must carry on from this one.
  const heirs = []
  loaded.set(directory, { commands, heirs })

  // `opencode run` stops printing, and answers no more questions, once the session is first idle.
  const unattended = process.argv.slice(2).includes("run")
  let printerGone = false
  let closing = false
  const sessions = new Map()
  // calls holds each permitted call until it ends, with the context that goes with its result.
  const calls = new Map()
  // OpenCode does not wait for the handlers of bus events, so their work is tracked here.
  const pending = new Set()
  let recorded = Promise.resolve()

  function track(work) {
    const done = work.catch((error) => tell(`Charter fault, not a rule: ${error.message}`)).finally(() => pending.delete(done))
    pending.add(done)
    return done
  }

  function tell(message) {
    if (unattended) process.stderr.write(message + "\n")
    else client.tui.showToast({ body: { title: "Charter", message, variant: "warning", duration: 20000 } }).catch(() => {})
  }

  async function find(id) {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true })
      const root = data.parentID && (await find(data.parentID)).identity.session_id
      const identity = root ? { session_id: root, agent_id: id, agent_type: data.agent } : { session_id: id }
      // A second conversation in one OpenCode is a /new or a fork, which must not escape a halt.
      const source = root || sessions.size === 0 ? "startup" : "clear"
      if (!sessions.has(id)) sessions.set(id, { identity, source, busy: false })
    }
    return sessions.get(id)
  }

  async function send(name, id, fields) {
    let answer
    try {
      const { identity } = await find(id)
      const event = { hook_event_name: name, cwd: directory, ...identity, ...fields }
      const printed = await Promise.all([...commands].map((command) => runHook(command, event)))
      const answers = printed.filter(Boolean).map((text) => JSON.parse(text))
      answer = answers.find((one) => one.decision || one.hookSpecificOutput?.permissionDecision) ?? answers[0] ?? {}
    } catch (error) {
      const fault = `Charter fault, not a rule: its hook failed at ${name} (${error.message}). Tools are denied while this lasts. A person should run \`charter doctor\`.`
      tell(fault)
      return { failed: true, refusal: name === "PreToolUse" || name === "UserPromptExpansion" ? fault : undefined }
    }
    if (answer.systemMessage) tell(answer.systemMessage)
    const specific = answer.hookSpecificOutput ?? {}
    return {
      failed: answer.systemMessage?.startsWith("Charter fault"),
      refusal: specific.permissionDecision ? specific.permissionDecisionReason : answer.reason,
      context: specific.additionalContext,
    }
  }

  // start fetches the rules that stay in the system prompt: at first, after a compaction, and after a fault.
  async function start(id) {
    const session = await find(id)
    if (session.source) {
      const source = session.source
      session.source = undefined
      session.rules = send("SessionStart", id, { source, prompt: session.prompt }).then((answer) => {
        if (answer.failed) session.source = source
        return answer.context
      })
    }
    return session.rules
  }

  async function refusePrompt(reason) {
    tell(reason)
    throw new Error(reason)
  }

  function endCall(id, callID, name, fields) {
    const call = calls.get(id + callID)
    calls.delete(id + callID)
    return call && send(name, id, { ...call.event, ...fields }).then((answer) => paragraphs(call.context, answer.context))
  }

  async function endTurn(id) {
    const session = await find(id)
    session.busy = false
    if (session.identity.agent_id) return // The parent's report covers a subagent's work.
    printerGone = unattended
    const { data: messages } = await client.session.messages({ path: { id }, query: { limit: 1 }, throwOnError: true })
    const { info, parts } = messages.at(-1) ?? {}
    // A turn that was interrupted or that failed makes no report, and an idle session may be announced twice.
    if (info?.role !== "assistant" || info.error || info.summary || !info.finish || info.finish === "tool-calls" || session.judged === info.id) return
    session.judged = info.id
    if (session.feedback && unattended) tell(textOf(parts))
    await recorded
    const working = [...sessions.values()].filter((other) => other.busy && other.identity.agent_id && other.identity.session_id === id)
    const { refusal } = await send("Stop", id, {
      last_assistant_message: textOf(parts),
      stop_hook_active: Boolean(session.feedback),
      background_tasks: working.map(() => ({ type: "subagent", status: "running" })),
    })
    if (!refusal || session.busy || (closing && !unattended)) return
    session.feedback = refusal
    if (unattended) tell(refusal)
    const { agent, providerID, modelID, variant } = info
    const body = { agent, model: { providerID, modelID }, variant, parts: [{ type: "text", text: refusal }] }
    await client.session[unattended ? "prompt" : "promptAsync"]({ path: { id }, body, throwOnError: true })
  }

  const hooks = {
    "command.execute.before": async ({ command, sessionID }) => {
      const { data: known } = await client.command.list({ throwOnError: true })
      if (known.find(({ name }) => name === command)?.source !== "skill") return
      const { refusal } = await send("UserPromptExpansion", sessionID, { command_name: command, command_source: "skill" })
      if (refusal) await refusePrompt(refusal)
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await find(sessionID)
      const prompt = textOf(parts)
      session.busy = true
      // Neither the gate's findings nor the host's own news start a turn.
      if (prompt === session.feedback || parts.every((part) => part.synthetic)) return
      session.feedback = undefined
      session.prompt = prompt
      await start(sessionID)
      const { refusal, context } = await send("UserPromptSubmit", sessionID, { prompt })
      if (refusal) await refusePrompt(refusal)
      if (context) {
        const id = `${parts.at(-1).id}c` // Parts are ordered by id.
        parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true })
      }
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const rules = sessionID && (await start(sessionID))
      if (rules) system.push(rules)
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      await recorded
      const servers = tool.includes("_") ? Object.keys((await client.mcp.status({ throwOnError: true })).data) : []
      // Some providers give every call the same id, and a repeated one would pass for a retry.
      const event = { tool_name: tool, tool_input: args, tool_use_id: randomUUID(), mcp_servers: servers }
      const { refusal, context } = await send("PreToolUse", sessionID, event)
      if (refusal) throw new Error(paragraphs(refusal, context))
      calls.set(sessionID + callID, { event, context })
    },

    "tool.execute.after": async ({ sessionID, callID }, result) => {
      const { output, content, isError, metadata } = result ?? {}
      const response = { output, content, isError, metadata: { exit: metadata?.exit, outputPath: metadata?.outputPath } }
      const context = await endCall(sessionID, callID, "PostToolUse", { tool_response: response })
      if (context && Array.isArray(content)) content.push({ type: "text", text: context })
      else if (context && result) result.output = paragraphs(output, context)
    },

    event: async ({ event: { type, properties } }) => {
      const { sessionID, part } = properties ?? {}
      if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") {
        const ended = endCall(part.sessionID, part.callID, "PostToolUseFailure", { error: part.state.error })
        if (ended) recorded = track(Promise.all([recorded, ended]))
      } else if (type === "session.compacted" && sessions.has(sessionID)) {
        sessions.get(sessionID).source = "compact"
      } else if (type === "session.idle") {
        track(endTurn(sessionID))
      } else if (type === "permission.asked" && printerGone) {
        track(client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: properties.id }, body: { response: "reject" } }))
      }
    },
  }

  return {
    ...hooks,
    // OpenCode waits for this before it exits, which lets the gate hold the turn of `opencode run`.
    dispose: async () => {
      closing = true
      if (unattended) heirs.push(hooks)
      else loaded.delete(directory)
      while (pending.size > 0) await Promise.all(pending)
      for (const [id, { identity }] of sessions) {
        if (!identity.agent_id) await send("SessionEnd", id)
      }
    },
  }
}
