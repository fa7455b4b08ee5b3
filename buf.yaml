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
