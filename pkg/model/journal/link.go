package journal

import "github.com/belay-engine/belay/pkg/pb"

// NextLink returns the link of the wait after the one that a link is for.
func NextLink(link *pb.Link) *pb.Link {
	return &pb.Link{Id: link.GetId(), Number: link.GetNext(), Next: link.GetNext() + 1}
}

// RecordLink sets the link of the present or next wait for a call.
func (s *State) RecordLink(link *pb.Link) { s.record(&pb.Entry{Fact: &pb.Entry_Link{Link: link}}) }
