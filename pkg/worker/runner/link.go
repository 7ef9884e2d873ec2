package runner

import (
	"crypto/hmac"
	"fmt"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/pb"
)

// ResumePath is where the scheduler takes calls to resume URLs.
const ResumePath = "/webhook-waiting/"

// ResumeURL returns the URL of a link. It belongs to a replay chain and to one of its waits.
func (e *Environment) ResumeURL(link *pb.Link) string {
	return fmt.Sprintf("%s%s%d/%d.%s", e.Catalog.PublicURL(), ResumePath, link.Id, link.Number, e.signLink(link.Id, link.Number))
}

func (e *Environment) signLink(id uint64, number uint32) string {
	return e.Keyring.Sign(fmt.Sprintf("resume %d %d", id, number))
}

// CheckResumeToken reports whether the part of a resume URL that follows its id is genuine, and gives the link's number.
func (e *Environment) CheckResumeToken(id uint64, token string) (number uint32, genuine bool) {
	digits, signature, _ := strings.Cut(token, ".")
	parsed, err := strconv.ParseUint(digits, 10, 32)
	return uint32(parsed), err == nil && hmac.Equal([]byte(signature), []byte(e.signLink(id, uint32(parsed))))
}

// ResumeURL returns the URL that ends the execution's present or next wait for a call.
func (r *Runner) ResumeURL() string { return r.env.ResumeURL(r.State.Link) }

// subNodeMayHaveReadLink reports whether the node has sub-nodes, and the present link has been read, which has made it a secret.
// A tool whose call is recorded does not run again, and so does not tell a later try that it sent the link. The caller holds the recorder's lock.
func (s *step) subNodeMayHaveReadLink() bool {
	if len(s.Node.SubNodes) == 0 {
		return false
	}
	signature := s.env.signLink(s.state.Link.Id, s.state.Link.Number)
	return s.state.Mask.Hide(signature) != signature
}

// wakePrefix stands where a resume URL has its link's number.
const wakePrefix = "wake."

// wakeToken is signed apart from every link, so whoever holds a wake URL can end no wait.
func (e *Environment) wakeToken(linkID uint64) string {
	return wakePrefix + e.Keyring.Sign(fmt.Sprintf("wake %d", linkID))
}

// IsWakeToken reports whether the part of a URL that follows its id is that of a wake URL.
func (e *Environment) IsWakeToken(linkID uint64, token string) bool {
	return strings.HasPrefix(token, wakePrefix) && hmac.Equal([]byte(token), []byte(e.wakeToken(linkID)))
}
