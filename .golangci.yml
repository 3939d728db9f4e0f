version: "2"

run:
  tests: true
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - misspell
    - nilerr
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets:
      - std-error-handling
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    depguard:
      # Imports point down this list, never up:
      #   cmd, webhook, controllers, await, provider, placement, drain, statemachine, api
      # Each rule denies the layers above one layer. Tests may import anything.
      rules:
        product:
          list-mode: lax
          files: ["$all", "!$test", "!${config-path}/hack/**", "!${config-path}/e2e/**", "!${config-path}/bench/**", "!${config-path}/provider/providertest/**"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/hack, desc: only for tests and tools}
            - {pkg: github.com/sundown-dev/sundown/e2e, desc: only for tests and tools}
            - {pkg: github.com/sundown-dev/sundown/bench, desc: only for tests and tools}
            - {pkg: github.com/sundown-dev/sundown/provider/providertest, desc: only for tests and tools}
            - {pkg: github.com/sundown-dev/sundown/provider/aws/awstest, desc: only for tests and tools}
            - {pkg: github.com/stretchr/testify, desc: only for tests and tools}
            - {pkg: go.uber.org/goleak, desc: only for tests and tools}
            - {pkg: pgregory.net/rapid, desc: only for tests and tools}
        webhook:
          list-mode: lax
          files: ["${config-path}/webhook/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
        controllers:
          list-mode: lax
          files: ["${config-path}/controllers/**", "${config-path}/internal/scaledown/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
        await:
          list-mode: lax
          files: ["${config-path}/await/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
        provider:
          list-mode: lax
          files: ["${config-path}/provider/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/await, desc: imports point down}
        placement:
          list-mode: lax
          files: ["${config-path}/placement/**", "${config-path}/internal/fit/**", "${config-path}/internal/workload/**", "${config-path}/internal/roll/**", "${config-path}/internal/placeholder/**", "${config-path}/internal/health/**", "${config-path}/internal/trigger/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/await, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/provider, desc: imports point down}
        drain:
          list-mode: lax
          files: ["${config-path}/drain/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/await, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/provider, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/placement, desc: imports point down}
        statemachine:
          list-mode: lax
          files: ["${config-path}/statemachine/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/await, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/provider, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/placement, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/drain, desc: imports point down}
        api:
          list-mode: lax
          files: ["${config-path}/api/**", "!$test"]
          deny:
            - {pkg: github.com/sundown-dev/sundown/cmd, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/webhook, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/controllers, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/await, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/provider, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/placement, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/drain, desc: imports point down}
            - {pkg: github.com/sundown-dev/sundown/statemachine, desc: imports point down}

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
