version: "2"
run:
  build-tags: [e2e, sessions, faults]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # These are closed after reading. Whatever is written has its Close checked.
      exclude-functions:
        - (*os.File).Close
        - (*os.Root).Close
        - (*scrollback/internal/lockfile.File).Close
        - (io.Closer).Close
        - (*github.com/dgraph-io/badger/v4/table.Iterator).Close
    gocyclo:
      min-complexity: 25
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
