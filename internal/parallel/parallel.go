// Package parallel spreads work over the cores within a fixed amount of memory.
package parallel

import (
	"iter"
	"runtime"
	"sync"
)

// Workers returns how many goroutines should do heavy work at once. Each holds
// megabytes of buffers, so the number stops growing with the cores.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Map yields work(job) for each job, in order, working only a little ahead of
// its consumer. No work is running once the loop over it has ended.
func Map[Job, Result any](jobs iter.Seq[Job], work func(Job) Result) iter.Seq[Result] {
	type task struct {
		job    Job
		result chan Result
	}
	return func(yield func(Result) bool) {
		tasks := make(chan task, 4*Workers())
		var running sync.WaitGroup
		defer func() {
			close(tasks)
			for dropped := range tasks { // no worker has begun these
				close(dropped.result)
			}
			running.Wait()
		}()
		for range Workers() {
			running.Go(func() {
				for t := range tasks {
					t.result <- work(t.job)
				}
			})
		}
		var queue []chan Result // of the jobs handed out, in order
		for job := range jobs {
			// Yield the results that are ready, and wait for one if the queue is full.
			for len(queue) == cap(tasks) || len(queue) > 0 && len(queue[0]) > 0 {
				if !yield(<-queue[0]) {
					return
				}
				queue = queue[1:]
			}
			t := task{job, make(chan Result, 1)}
			queue = append(queue, t.result)
			tasks <- t
		}
		for _, result := range queue {
			if !yield(<-result) {
				return
			}
		}
	}
}
