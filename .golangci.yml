version: "2"

run:
  allow-parallel-runners: true
  build-tags: [browser, crash, rails, s3, sandbox]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [staticcheck] # kong reads a repeated tag as a list
        text: duplicate struct tag "example"
  settings:
    misspell:
      ignore-rules: [cancelled] # the protocol's spelling
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd -> httpd -> actors -> {persistence, rails, sandbox} -> engine.
    # Each rule denies the whole module and then allows the layers below.
    depguard:
      rules:
        engine:
          list-mode: lax
          files: ["${config-path}/engine/**", "!$test"]
          allow: [pact/engine, net/url]
          deny:
            - {pkg: pact/, desc: "the engine imports no other layer"}
            - {pkg: os, desc: "the engine does no I/O"}
            - {pkg: net, desc: "the engine does no I/O"}
            - {pkg: syscall, desc: "the engine does no I/O"}
            - {pkg: log, desc: "the engine does no I/O"}
            - {pkg: sync, desc: "the engine shares no state and starts no goroutine"}
        persistence:
          list-mode: lax
          files: ["${config-path}/persistence/**", "!$test"]
          allow: [pact/engine, pact/persistence]
          deny:
            - {pkg: pact/, desc: "persistence imports only the engine"}
        rails:
          list-mode: lax
          files: ["${config-path}/rails/**", "!$test"]
          allow: [pact/engine, pact/rails]
          deny:
            - {pkg: pact/, desc: "rails imports only the engine"}
        sandbox:
          list-mode: lax
          files: ["${config-path}/sandbox/**", "!$test"]
          allow: [pact/engine, pact/sandbox]
          deny:
            - {pkg: pact/, desc: "sandbox imports only the engine"}
        actors:
          list-mode: lax
          files: ["${config-path}/actors/**", "!$test"]
          allow: [pact/engine, pact/persistence, pact/rails, pact/sandbox, pact/actors]
          deny:
            - {pkg: pact/, desc: "actors import only the layers below them"}
        httpd:
          list-mode: lax
          files: ["${config-path}/httpd/**", "!${config-path}/httpd/fixture/**", "!$test"]
          allow: [pact/engine, pact/persistence, pact/rails, pact/sandbox, pact/actors, pact/httpd]
          deny:
            - {pkg: pact/, desc: "the daemon imports only the layers below it"}
        sdk:
          list-mode: lax
          files: ["${config-path}/client/**", "!${config-path}/client/cli/**", "!${config-path}/client/mcp/**", "!$test"]
          allow: [pact/engine, pact/client]
          deny:
            - {pkg: pact/, desc: "the SDK imports only the engine"}
        # A rule of its own, because depguard misses imports when one denied prefix contains another.
        sdk-below-its-tools:
          list-mode: lax
          files: ["${config-path}/client/**", "!${config-path}/client/cli/**", "!${config-path}/client/mcp/**", "!$test"]
          deny:
            - {pkg: pact/client/cli, desc: "the CLI is built on the SDK"}
            - {pkg: pact/client/mcp, desc: "the MCP server is built on the SDK"}
        agent-tools:
          list-mode: lax
          files: ["${config-path}/client/cli/**", "${config-path}/client/mcp/**", "!$test"]
          allow: [pact/engine, pact/rails, pact/sandbox, pact/client]
          deny:
            - {pkg: pact/, desc: "an agent's tools hold no part of the server"}
        loadtest:
          list-mode: lax
          files: ["${config-path}/loadtest/**", "!$test"]
          allow: [pact/engine, pact/client, pact/loadtest]
          deny:
            - {pkg: pact/, desc: "loadtest talks to a server only over HTTP"}
