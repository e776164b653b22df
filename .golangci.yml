version: "2"
run:
  build-tags: [lab, release]
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # What each layer may import of our own packages. Tests may wire layers together.
      rules:
        theme:
          list-mode: lax
          files: ["**/theme/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/theme
        bounded:
          list-mode: lax
          files: ["**/internal/bounded/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
        views:
          list-mode: lax
          files: ["**/views/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/views
            - yarndeck/theme
            - yarndeck/backend/api
        ui:
          list-mode: lax
          files: ["**/ui/*.go", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/views
            - yarndeck/theme
            - yarndeck/backend/api
        tour:
          list-mode: lax
          files: ["**/ui/tour/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/ui$
            - yarndeck/views
            - yarndeck/theme
            - yarndeck/backend/api
        cli:
          list-mode: lax
          files: ["**/ui/cli/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/internal/bounded
            - yarndeck/ui
            - yarndeck/theme
            - yarndeck/backend/api
            - yarndeck/backend/fairshare
            - yarndeck/backend/allocfile
            - yarndeck/backend/labels
            - yarndeck/backend/reservation
            - yarndeck/backend/routing
            - yarndeck/backend/diagnose
        sshd:
          list-mode: lax
          files: ["**/ui/sshd/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/internal/bounded
            - yarndeck/backend/api
        api:
          list-mode: lax
          files: ["**/backend/api/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/backend/api
        service:
          list-mode: lax
          files: ["**/backend/*.go", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/backend/api
            - yarndeck/backend/federation
            - yarndeck/backend/store
            - yarndeck/backend/fairshare
            - yarndeck/backend/allocfile
            - yarndeck/backend/labels
            - yarndeck/backend/reservation
            - yarndeck/backend/routing
            - yarndeck/backend/diagnose
        federation-and-store:
          list-mode: lax
          files: ["**/backend/federation/**", "**/backend/store/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/backend/api
        rules:
          list-mode: lax
          files: ["**/backend/fairshare/**", "**/backend/allocfile/**", "**/backend/labels/**", "**/backend/reservation/**", "**/backend/routing/**", "**/backend/diagnose/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/backend/api
            - yarndeck/backend/fairshare
            - yarndeck/backend/allocfile
            - yarndeck/backend/labels
            - yarndeck/backend/reservation
            - yarndeck/backend/routing
            - yarndeck/backend/diagnose
        embedded:
          list-mode: lax
          files: ["**/backend/embedded/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/internal/bounded
            - yarndeck/backend/api
            - yarndeck/backend/federation
            - yarndeck/backend/store
            - yarndeck/backend/embedded
            - yarndeck/backend/internal/yamlfile
            - yarndeck/backend/fairshare
            - yarndeck/backend/allocfile
            - yarndeck/backend/labels
            - yarndeck/backend/reservation
            - yarndeck/backend/routing
            - yarndeck/backend/diagnose
        yarn:
          list-mode: lax
          files: ["**/backend/yarn/**", "!$test"]
          deny: [{pkg: yarndeck/, desc: "see the layers in docs/architecture.md"}]
          allow:
            - yarndeck/internal/bounded
            - yarndeck/backend/api
            - yarndeck/backend/federation
            - yarndeck/backend/yarn
            - yarndeck/backend/routing
formatters:
  enable: [gofmt]
