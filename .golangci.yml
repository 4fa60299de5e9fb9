version: "2"

run:
  allow-parallel-runners: true
  build-tags: [browser, clients]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocognit
    - lll
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
    gocognit:
      min-complexity: 20
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd → supervisor → actors → messages, and cmd → bridge → messages.
    depguard:
      rules:
        messages:
          files: ["**/messages/**"]
          deny:
            - { pkg: github.com/deskbrid/deskbrid/actors, desc: messages is the bottom layer }
            - { pkg: github.com/deskbrid/deskbrid/supervisor, desc: messages is the bottom layer }
            - { pkg: github.com/deskbrid/deskbrid/bridge, desc: messages is the bottom layer }
            - { pkg: github.com/asynkron/protoactor-go, desc: clients import messages }
        actors:
          files: ["**/actors/**"]
          deny:
            - { pkg: github.com/deskbrid/deskbrid/supervisor, desc: actors sit below their supervisors }
            - { pkg: github.com/deskbrid/deskbrid/bridge, desc: actors answer calls and know no socket }
        supervisor:
          files: ["**/supervisor/**"]
          deny:
            - { pkg: github.com/deskbrid/deskbrid/bridge, desc: only cmd joins the bridge to the tree }
        keeper:
          files: ["**/supervisor/keeper/**", "**/actors/host/**"]
          deny:
            - { pkg: github.com/asynkron/protoactor-go, desc: the keeper runs no actors }
        bridge:
          files: ["**/bridge/**"]
          deny:
            - { pkg: github.com/deskbrid/deskbrid/actors, desc: the bridge speaks only messages }
            - { pkg: github.com/deskbrid/deskbrid/supervisor, desc: the bridge speaks only messages }
        client:
          files: ["**/bridge/client/**"]
          deny:
            - { pkg: github.com/asynkron/protoactor-go, desc: the client imports only messages }
            - { pkg: github.com/deskbrid/deskbrid/bridge/internal, desc: the client imports only messages }
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A struct tag cannot be broken across lines.
      - { linters: [lll], source: '`json:"[^`]*doc:"' }
      # Its result is the failure that was expected. exclude-functions does not match a generic function.
      - { linters: [errcheck], source: '^\s*mustFail\(' }
      # It is there to satisfy a generic interface, which older linters do not see.
      - { linters: [unused], path: messages/action.go, text: reply is unused }

formatters:
  enable:
    - gofmt
