package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

const (
	repairAdvice = "Run `scrollback verify --repair`."
	lossAdvice   = "`scrollback verify --repair` gets back what it can; `scrollback verify --accept-loss` accepts the rest."

	// One check that cannot read the archive may have met a passing fault. The next one tells.
	failedChecksToReport = 2
	mostNames            = 5
)

// Problems words each finding that breaks the protection, with what to do about it.
func (r Record) Problems() []string {
	var problems []string
	if names := r.lostNames(); len(names) > 0 {
		problems = append(problems, fmt.Sprintf("The archive has lost all or part of %s. %s", shortList(names), lossAdvice))
	}
	if n := r.lostCommitCount(); n > 0 {
		problems = append(problems, fmt.Sprintf("The archive has lost %s, and with that the versions that nothing else names. %s",
			english.Plural(n, "commit", ""), lossAdvice))
	}
	if len(r.Faults) > 0 {
		problems = append(problems, fmt.Sprintf("The archive is damaged: %s. %s", r.Faults[0], repairAdvice))
	} else if r.Suspicion != "" {
		problems = append(problems, fmt.Sprintf("The archive is damaged: %s. %s", r.Suspicion, repairAdvice))
	}
	if r.FailedChecks >= failedChecksToReport {
		problems = append(problems, fmt.Sprintf("The last %d checks could not read the archive: %s. `scrollback verify` tries again.",
			r.FailedChecks, r.CheckFailure))
	}
	return problems
}

// lostNames names each session with a loss that is not accepted, and each such file that has no session.
func (r Record) lostNames() []string {
	var names []string
	for _, loss := range r.Losses {
		switch {
		case loss.Accepted:
		case loss.Session != "":
			names = append(names, "session "+loss.Session)
		default:
			names = append(names, loss.Path)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r Record) lostCommitCount() int {
	n := 0
	for _, lost := range r.LostCommits {
		if !lost.Accepted {
			n += len(lost.Numbers)
		}
	}
	return n
}

func shortList(names []string) string {
	if len(names) <= mostNames {
		return english.WordSeries(names, "and")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNames], ", "), len(names)-mostNames)
}
