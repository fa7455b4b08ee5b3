# Settings for this governance folder. Every key is optional; uncomment what you need,
# then run `charter lint` on the folder.

# Charter assembles the report of finished work from what it recorded, and checks the agent's
# words against it. With `written`, the agent must answer all six criteria itself.
gate:
  report: assembled

# Ask a person about every write whose path cannot be known in advance.
# strict: true

# A check is a command or tool whose passing proves something. A rule that says
# `requires: lint` then holds its action back until the check has a fresh pass.
# The check `tests` is built in.
# checks:
#   lint:
#     command: {program: make, subcommand: lint}
#     inputs: ["src/**"]    # a write here makes a pass stale
