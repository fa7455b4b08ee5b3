# Each scenario connects as the orchestrator and, unless it is `bare`, starts the session "main".
#
# A step is a request to the driver, as in README.md, or one of the test's own: approve, reject, halt or sql.
#   want    what the reply holds; text after "~" need only be part of it. An error that is not wanted fails the step.
#   faults  what meets the step's calls to each method, in order; see faults_test.go.
#   calls   how many calls the step makes to each method.
# In sql, $1 is the session's id.

# Published on top of the starter, with its skills approved.
governance:
  rules/refunds.md: |
    ---
    description: A refund above 500 is made by a person
    enforce: [{tool: refund, when: arguments.amount > 500}]
    ---
    Hand a larger refund to the finance team.
  rules/deploys.md: |
    ---
    description: A person approves each deploy
    enforce: [{tool: deploy, effect: ask}]
    ---
    Wait for the approver.
  rules/exports.md: |
    ---
    description: Exports are slow
    enforce: [{tool: export, effect: warn}]
    ---
    Prefer a query to an export.
  rules/pages.md: |
    ---
    description: Page the engineer on call at most twice
    enforce: [{tool: page, limit: {count: 2, per: session}}]
    ---
    Two pages are enough.
  skills/triage/SKILL.md: |
    ---
    name: triage
    description: Sort a support ticket
    ---
    Read the ticket, then name its queue.

scenarios:
  - name: a permitted action runs once and is recorded
    steps:
      - {do: guard, action: {tool: Bash, command: pytest}, result: {exit_code: 1, output: no tests ran}, want: {ran: 1}}
      - {do: sql, query: "SELECT exit_code || ' ' || output FROM audit.results WHERE session_id = $1", want: {rows: [1 no tests ran]}}

  - name: a warning does not stop an action
    steps:
      - {do: check, action: {tool: export}, want: {effect: EFFECT_WARN, permitted: true}}
      - {do: guard, action: {tool: export}, want: {ran: 1}}

  - name: a denied action does not run, and the model is told why
    steps:
      - {do: check, action: {tool: Bash, command: git push --force}, want: {effect: EFFECT_DENY, permitted: false}}
      - {do: guard, action: {tool: refund, arguments: {amount: 501}}, want: {ran: 0, denied: {text: ~refunds, halted: false}}, calls: {RecordResult: 0}}
      - {do: guard, action: {tool: refund, arguments: {amount: 500}}, want: {ran: 1}}

  - name: an unknown exit code is not recorded as zero
    steps:
      - {do: guard, action: {tool: Bash, command: pytest}, result: {output: done}, want: {ran: 1}}
      - {do: sql, query: "SELECT coalesce(exit_code::text, 'unknown') FROM audit.results WHERE session_id = $1", want: {rows: [unknown]}}

  - name: a tool that fails is recorded, and its error is the caller's
    steps:
      - {do: guard, action: {tool: Bash, command: pytest}, throws: true, want: {ran: 1, error: {code: TOOL}}}
      - {do: sql, query: "SELECT (exit_code IS DISTINCT FROM 0)::text FROM audit.results WHERE session_id = $1", want: {rows: ["true"]}}

  - name: native values arrive whole
    steps:
      - do: guard
        action: {tool: lookup, arguments: {a: [1, 2.5, true, null], b: {c: "é😀", d: {}}, e: [], f: ""}}
        want: {ran: 1}
      - do: sql
        query: SELECT arguments::text FROM audit.decisions WHERE session_id = $1
        want: {rows: ['{"a": [1, 2.5, true, null], "b": {"c": "é😀", "d": {}}, "e": [], "f": ""}']}

  - name: an integer past 2^53 is sent as text, never rounded
    steps:
      - do: guard
        action:
          tool: lookup
          arguments:
            ids: [{$integer: "9007199254740992"}, {$integer: "9007199254740993"}, {$integer: "-1152921504606846976"}]
        want: {ran: 1}
      - do: sql
        query: SELECT arguments->>'ids' FROM audit.decisions WHERE session_id = $1
        want: {rows: ['[9007199254740992, "9007199254740993", "-1152921504606846976"]']}
      - {do: guard, action: {tool: refund, arguments: {amount: {$integer: "9007199254740993"}}}, want: {ran: 0, denied: {text: ~refunds}}}

  - name: a number that is not finite is refused before any call
    steps:
      - {do: guard, action: {tool: refund, arguments: {amount: {$float: NaN}}}, want: {ran: 0, error: {code: INVALID_ARGUMENT}}, calls: {CheckAction: 0}}
      - {do: guard, action: {tool: refund, arguments: {amount: {$float: Infinity}}}, want: {ran: 0, error: {code: INVALID_ARGUMENT}}, calls: {CheckAction: 0}}

  - name: text that is not Unicode is judged and recorded
    steps:
      - {do: guard, action: {tool: Write, path: menu.txt, content: {$broken: caf}}, want: {ran: 1}}
      - {do: guard, action: {tool: Bash, command: pytest}, result: {output: {$broken: caf}}, want: {ran: 1}}
      - {do: sql, query: SELECT output FROM audit.results WHERE session_id = $1 AND output_bytes > 0, want: {rows: ["caf\uFFFD"]}}
      - {do: guard, action: {tool: refund, arguments: {amount: 501, note: {$broken: caf}}}, want: {ran: 0, denied: {text: ~refunds}}}

  - name: output past the server's limit is cut to fit
    steps:
      - {do: guard, action: {tool: Bash, command: ls}, result: {exit_code: 0, output: {$repeat: ["é\n", 6000000]}}, want: {ran: 1}}
      - {do: sql, query: "SELECT (output_bytes > 16000000)::text FROM audit.results WHERE session_id = $1", want: {rows: ["true"]}}

  - name: an effect that the client does not know is a denial
    steps:
      - {do: check, action: {tool: Bash, command: ls}, faults: {CheckAction: [unknown-effect]}, want: {permitted: false}}
      - {do: guard, action: {tool: Bash, command: ls}, faults: {CheckAction: [unknown-effect]}, want: {ran: 0, denied: {}}}
      - {do: guard, action: {tool: Bash, command: ls}, faults: {CheckAction: [no-effect]}, want: {ran: 0, denied: {}}}

  - name: with the server away nothing runs, and a short outage is not noticed
    steps:
      - do: guard
        action: {tool: Bash, command: ls}
        faults: {CheckAction: [away, away, away, away]}
        calls: {CheckAction: 4}
        want: {ran: 0, error: {code: UNAVAILABLE}}
      - {do: guard, action: {tool: Bash, command: ls}, faults: {CheckAction: [away, away]}, want: {ran: 1}}

  - name: a server that hangs meets the deadline
    timeout_ms: 3000
    steps:
      - {do: guard, action: {tool: Bash, command: ls}, faults: {CheckAction: [hang]}, want: {ran: 0, error: {code: DEADLINE_EXCEEDED}}}

  - name: only an outage is retried, and an error keeps its reason
    steps:
      - {do: check, action: {tool: ""}, calls: {CheckAction: 1}, want: {error: {code: INVALID_ARGUMENT, reason: INVALID_FIELD}}}

  - name: a call whose answer is lost counts once
    steps:
      - do: guard
        action: {tool: page}
        faults: {CheckAction: [lose], RecordResult: [lose]}
        calls: {CheckAction: 2, RecordResult: 2}
        want: {ran: 1}
      - {do: sql, query: "SELECT count(*)::text FROM audit.results WHERE session_id = $1", want: {rows: ["1"]}}
      - {do: guard, action: {tool: page}, want: {ran: 1}}
      - {do: guard, action: {tool: page}, want: {ran: 0, denied: {text: ~pages}}}

  - name: a result that cannot be recorded is an error, and the tool does not run again
    steps:
      - {do: guard, action: {tool: Bash, command: ls}, faults: {RecordResult: [away, away, away, away]}, want: {ran: 1, error: {code: UNAVAILABLE}}}

  - name: a start is repeated only with an external id
    bare: true
    steps:
      - {do: start, faults: {StartSession: [lose]}, calls: {StartSession: 1}, want: {error: {code: UNAVAILABLE}}}
      - {do: start, external_id: job-1, faults: {StartSession: [lose]}, calls: {StartSession: 2}}
      - do: sql
        query: SELECT count(*)::text FROM audit.sessions WHERE external_id = (SELECT external_id FROM audit.sessions WHERE session_id = $1)
        want: {rows: ["1"]}

  - name: an unknown token starts nothing
    bare: true
    token: unknown
    steps:
      - {do: start, calls: {StartSession: 1}, want: {error: {code: UNAUTHENTICATED}}}

  - name: leaving a session ends it
    steps:
      - {do: end}
      - {do: sql, query: "SELECT (ended_at IS NOT NULL)::text FROM audit.sessions WHERE session_id = $1", want: {rows: ["true"]}}
      - {do: guard, action: {tool: Bash, command: ls}, want: {ran: 0, error: {code: FAILED_PRECONDITION, reason: SESSION_ENDED}}}

  - name: a halt reaches a child session
    steps:
      - {do: start, session: child, parent: main}
      - {do: guard, session: child, action: {tool: Bash, command: ls}, want: {ran: 1}}
      - {do: halt}
      - {do: guard, session: child, action: {tool: Bash, command: ls}, want: {ran: 0, denied: {halted: true}}}

  - name: an approval lets the action run once, even if its answer is lost
    steps:
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {text: ~deploys}}}
      - {do: approve}
      - {do: wait, want: {state: ESCALATION_STATE_APPROVED}}
      - {do: guard, action: {tool: deploy}, faults: {CheckAction: [lose]}, want: {ran: 1}}
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {}}}

  - name: a rejection reaches the model with its reason
    steps:
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {}}}
      - {do: reject, reason: Not during the sale}
      - {do: wait, want: {state: ESCALATION_STATE_REJECTED}}
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {text: ~Not during the sale}}}

  - name: a wait outlasts an outage
    steps:
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {}}}
      - {do: wait, faults: {WaitForEscalation: [still-open, away, away, away, away, away, approve]}, want: {state: ESCALATION_STATE_APPROVED}}

  - name: a wait whose time is up gives the open ask
    steps:
      - {do: guard, action: {tool: deploy}, want: {ran: 0, denied: {}}}
      - {do: wait, timeout_ms: 3000, want: {state: ESCALATION_STATE_OPEN}}

  - name: rules are routed
    steps:
      - {do: rules, task: Refund the order, faults: {RouteRules: [away]}, want: {context: ~Hand a larger refund}}

  - name: an approved skill comes with its files, and no other does
    steps:
      - {do: skill, name: triage, want: {files: {SKILL.md: ~name its queue}}}
      - {do: skill, name: unheard-of, want: {error: {code: NOT_FOUND}}}

  - name: the gate accepts only what the record backs
    steps:
      - {do: guard, action: {tool: Write, path: login.py, content: x = 1}, want: {ran: 1}}
      - {do: verify, markdown: Fixed the form. All tests pass., faults: {VerifyEvidence: [lose]}, want: {outcome: OUTCOME_REJECTED, feedback: ~Phantom Verification}}
      - {do: sql, query: "SELECT count(*)::text FROM audit.verdicts WHERE session_id = $1", want: {rows: ["1"]}}
      - {do: guard, action: {tool: Bash, command: pytest}, result: {exit_code: 0, output: === 3 passed in 0.02s ===}, want: {ran: 1}}
      - {do: verify, markdown: Fixed the form. 3 tests pass., want: {outcome: OUTCOME_ACCEPTED}}
