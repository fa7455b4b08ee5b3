checks:
  citations:
    command: {program: verify-citations}
    proves: citation-authority
    # Checking one post says nothing about another.
    subject: operands
