package pb

// DecodeTask reads a task, and gives it its kind if format 1 wrote it.
func DecodeTask(encoded []byte) (*Task, error) {
	task := &Task{}
	if err := DecodeSharing(encoded, task); err != nil || task.Kind != Task_KIND_UNSPECIFIED {
		return task, err
	}
	switch {
	case task.Journal != nil:
		task.Kind = Task_KIND_START
	case task.Signal.GetCaller() != nil:
		task.Kind = Task_KIND_CALL
	case task.Signal != nil:
		task.Kind = Task_KIND_CHILD_ENDED
	case task.Park != 0:
		task.Kind = Task_KIND_WAKE
	default:
		task.Kind = Task_KIND_LOOK
	}
	return task, nil
}

// Look returns the task that makes a worker look at an execution.
func Look(id uint64, queue string) *Task { return &Task{Kind: Task_KIND_LOOK, Id: id, Queue: queue} }
