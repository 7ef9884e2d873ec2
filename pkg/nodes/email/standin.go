package email

import (
	"cmp"
	"net/textproto"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The replies that stand for a refusal and for a passing trouble, in a test that names none.
const (
	mailboxUnavailable = 550
	localError         = 451
)

// pretend is deliver for a test.
func (s server) pretend(m *message, key string, reply node.Reply) ([]byte, error) {
	if reply.Lost != nil {
		reply.Lost.Detail = nil
		return nil, reply.Lost
	}
	if reply.Failed() {
		usual := mailboxUnavailable
		if reply.Passes() {
			usual = localError
		}
		named, _ := strconv.Atoi(reply.Code) // 0 unless it is a reply's number
		talk := session{server: s, step: "the message"}
		return nil, talk.failure(&textproto.Error{Code: cmp.Or(named, usual), Msg: reply.Message})
	}
	receipt := item.NewObject(4).Set("accepted", texts(m.recipients())).Set("rejected", texts(m.unusable)).
		SetText("response", "250 OK").SetText("messageId", "<"+m.id(key)+">")
	for name, value := range item.AsObject(reply.Body).All() {
		receipt.Set(name, value)
	}
	return item.AppendJSON(nil, receipt), nil
}
