version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  except:
    # The values of these enums explain themselves, and the others are commented anyway.
    - COMMENT_ENUM_VALUE
breaking:
  use: [FILE]
  except:
    # The release set no idempotency_level, and this rule refuses even a first one, which changes
    # nothing on the wire. TestIdempotencyLevels holds the levels until a release has them.
    - RPC_SAME_IDEMPOTENCY_LEVEL
