# What a release holds. docs/architecture.md says how to make one, and .ci/release checks it.
version: 2
project_name: charter

builds:
  - main: ./cmd/charter
    # .ci/release replaces this line, to build for one machine.
    targets: [linux_amd64_v1, linux_arm64_v8.0, darwin_arm64_v8.0, darwin_amd64_v1]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags:
      - -s -w -X github.com/charter-governance/charter/cmd/charter/internal/cli.releaseVersion=v{{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "charter_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    builds_info: &archived {owner: root, group: root, mtime: "{{ .CommitDate }}"}
    files:
      - {src: README.md, info: *archived}
      - {src: CHANGELOG.md, info: *archived}

nfpms:
  - formats: [deb]
    file_name_template: "charter_{{ .Version }}_{{ .Arch }}"
    maintainer: '{{ envOrDefault "PACKAGE_MAINTAINER" "The Charter project" }}'
    description: |-
      control plane that governs AI agents while they run
      Charter checks each action of an agent against a constitution, and records
      every decision in PostgreSQL. This package holds the command line, and a
      service that runs the server under its own account once it is enabled.
    section: admin
    priority: optional
    mtime: "{{ .CommitDate }}"
    dependencies: [adduser, ca-certificates]
    # Not recommended: it would start a cluster that Charter does not use, also for those who want only the hooks.
    suggests: ["postgresql (>= 15)"]
    contents:
      - src: cmd/charter/debian/charter.service
        dst: /usr/lib/systemd/system/charter.service
        file_info: {mode: 0644}
      - src: cmd/charter/debian/charter.env
        dst: /etc/charter/charter.env
        type: config|noreplace
        file_info: {mode: 0600}
      - {src: README.md, dst: /usr/share/doc/charter/README.md, file_info: {mode: 0644}}
      - {src: CHANGELOG.md, dst: /usr/share/doc/charter/CHANGELOG.md, file_info: {mode: 0644}}
    scripts:
      postinstall: cmd/charter/debian/postinst
      preremove: cmd/charter/debian/prerm
      postremove: cmd/charter/debian/postrm

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

# CHANGELOG.md is written by hand, and the owner chooses where the files go.
changelog: {disable: true}
release: {disable: true}
