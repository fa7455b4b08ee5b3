# Lints a governance folder in each pull request, and posts what publishing it would change.
# Save it as .github/workflows/governance.yaml, fill in "env", and add an auditor's token as the secret CHARTER_TOKEN.
# Its shell steps are tested against a real server. GitHub has not run it.
name: Governance

on:
  # Never pull_request_target, which would run for a fork with your secrets.
  pull_request:
    paths: ["governance/**"]

env:
  FOLDER: governance
  CHARTER_ADDR: https://charter.internal:7420
  CHARTER_FLEET: default
  # Where you keep the release that your server runs, and its digest from checksums.txt.
  ARCHIVE_URL: https://files.example.com/charter_VERSION_linux_amd64.tar.gz
  ARCHIVE_SHA256: DIGEST

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: governance-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    # The runner must reach the server, and have curl and jq.
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Charter
        run: |
          cd "$RUNNER_TEMP"
          curl -fsSL -o charter.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  charter.tar.gz" | sha256sum --check --quiet
          mkdir charter
          tar -xzf charter.tar.gz -C charter
          echo "$RUNNER_TEMP/charter" >>"$GITHUB_PATH"

      - name: Lint
        run: |
          # The output quotes the folder's files, which must not pass for commands to the runner.
          resume=$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          charter lint "$FOLDER" 2>&1

      - name: Dry run
        id: dry_run
        # A fork gets the lint alone. So does a public repository, since a dry run quotes what your agents ran.
        if: >-
          github.event.pull_request.head.repo.full_name == github.repository &&
          github.actor != 'dependabot[bot]' && github.event.repository.private
        env:
          CHARTER_TOKEN: ${{ secrets.CHARTER_TOKEN }}
        run: |
          status=0
          charter apply "$FOLDER" --dry-run >"$RUNNER_TEMP/dry-run.txt" 2>&1 || status=$?
          echo "status=$status" >>"$GITHUB_OUTPUT"

      - name: Comment
        if: steps.dry_run.outcome == 'success'
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          STATUS: ${{ steps.dry_run.outputs.status }}
        run: |
          cd "$RUNNER_TEMP"
          marker="<!-- charter: $CHARTER_FLEET -->"
          # An indented block has no closing mark, so nothing in it can become Markdown or a mention.
          # A comment holds 65,536 characters. The end of the output has the summary, so the middle is cut.
          jq -Rs --arg marker "$marker" --arg commit "$COMMIT" --arg status "$STATUS" '
            def indent: split("\r") | join("") | split("\n") | map("    " + .) | join("\n");
            indent | if length > 60000 then .[:30000] + "\n    [...]\n    " + .[-30000:] else . end
            | {body: "\($marker)\nThe dry run of \($commit) \(if $status == "0" then "says" else "**failed**" end):\n\n\(.)"}
          ' dry-run.txt >comment.json

          api() {
            curl -fsS -H @<(echo "Authorization: Bearer $GITHUB_TOKEN") -H 'Content-Type: application/json' \
              -X "$1" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$2" "${@:3}"
          }
          earlier=$(api GET "$NUMBER/comments?per_page=100" | jq --arg marker "$marker" \
            'first(.[] | select(.user.login == "github-actions[bot]" and (.body | startswith($marker))) | .id)')
          if [ -n "$earlier" ]; then
            api PATCH "comments/$earlier" --data-binary @comment.json >/dev/null
          else
            api POST "$NUMBER/comments" --data-binary @comment.json >/dev/null
          fi
          exit "$STATUS"
