package server

import (
	"os"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker"
)

// showPresence lets the console list this worker.
func (s *Server) showPresence(w *worker.Worker) error {
	host, _ := os.Hostname() // a worker without a name is still listed
	started := time.Now().UnixNano()
	return s.streams.AnswerRollCalls(s.life, func() *pb.Presence {
		presence := &pb.Presence{Host: host, Pid: uint32(os.Getpid()), Started: started, Draining: s.health.Draining()}
		w.EachSource(func(source worker.Source, used int) {
			presence.Queues = append(presence.Queues, source.Name)
			presence.Busy += uint32(used)
			presence.Slots += uint32(source.Slots)
		})
		return presence
	})
}
