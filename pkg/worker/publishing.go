package worker

// mostPublishing is how many executions may wait to publish what follows their
// last commit. They hold no slot, so nothing else bounds them while a stream refuses writes.
const mostPublishing = 4096

// IsClogged reports whether so much waits to be published that the worker must take no more tasks.
func (w *Worker) IsClogged() bool {
	w.mu.Lock()
	jobs := len(w.jobs)
	w.mu.Unlock()
	return jobs-w.Running() >= mostPublishing
}
