package worker

// mostPublishing is how many executions may wait to publish what follows their
// last commit. They hold no slot, so nothing else bounds them while a stream refuses writes.
const mostPublishing = 4096

// IsClogged reports whether so much waits to be published that the worker must take no more tasks.
func (w *Worker) IsClogged() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	publishing := int64(len(w.jobs))
	for _, in := range w.intakes {
		publishing -= in.held.Load()
	}
	return publishing >= mostPublishing
}
