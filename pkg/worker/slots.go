package worker

// EachSource visits the sources that the worker has begun to serve, with the slots of each that are in use.
func (w *Worker) EachSource(visit func(source Source, used int)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, in := range w.intakes {
		visit(in.Source, len(in.used))
	}
}
