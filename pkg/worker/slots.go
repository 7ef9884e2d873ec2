package worker

// EachSource visits the sources that the worker has begun to serve, with the slots of each that are in use.
func (w *Worker) EachSource(visit func(source Source, used int)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, in := range w.intakes {
		visit(in.Source, len(in.used))
	}
}

// Running returns how many executions hold a slot.
func (w *Worker) Running() (running int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, in := range w.intakes {
		running += int(in.held.Load())
	}
	return running
}
