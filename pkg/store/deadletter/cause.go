package deadletter

import "github.com/belay-engine/belay/pkg/pb"

// Cause is what failures are grouped by. The message is left out, as it often names an order or a customer.
type Cause struct{ WorkflowID, Node, Code string }

// CauseOf returns an ended execution's cause.
func CauseOf(s *pb.Summary) Cause { return Cause{s.WorkflowId, s.Node, s.ErrorCode} }
