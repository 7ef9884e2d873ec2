package email

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

// message is an email before it has its date and id.
type message struct {
	from                 *mail.Address
	to, cc, bcc, replyTo []*mail.Address
	subject, text, html  string
	files                []item.File
	// unusable is what was given as a recipient and is no address.
	unusable []string
}

// readMessage reports through c.Fail.
func readMessage(c *node.Context) *message {
	options, format := "options.", c.Text("emailFormat")
	if c.Node.Version < 2 {
		options, format = "", "both"
	}
	m := &message{
		from: &mail.Address{}, replyTo: parseAddresses(c.Text("options.replyTo")).addresses,
		subject: strings.Join(strings.Fields(c.Text("subject")), " "),
	}
	m.to = m.readRecipients(c.Text("toEmail"))
	m.cc = m.readRecipients(c.Text(options + "ccEmail"))
	m.bcc = m.readRecipients(c.Text(options + "bccEmail"))
	if senders := parseAddresses(c.Text("fromEmail")).addresses; len(senders) == 1 {
		m.from = senders[0]
	} else {
		c.Fail(errors.New("parameter fromEmail must be one address"))
	}
	if m.recipients() == nil {
		c.Fail(fmt.Errorf("the email has no recipient: %q holds no address", strings.Join(m.unusable, ", ")))
	}
	if format != "html" {
		m.text = c.Text("text")
	}
	if format != "text" {
		m.html = readHTML(c)
	}
	for property := range strings.SplitSeq(c.Text(options+"attachments")+","+c.Text("options.fileAttachments"), ",") {
		property = strings.TrimSpace(property)
		if file, found := c.Item().Files.Get(property); found {
			m.files = append(m.files, file)
		} else if property != "" && len(c.Item().Files) > 0 { // as in n8n, an item with no files at all is sent without
			c.Fail(fmt.Errorf("the item has no file %q to attach", property))
		}
	}
	return m
}

// readHTML takes a lone expression for a document that an earlier node made, unless it is an error's text.
func readHTML(c *node.Context) string {
	if template := c.Config.Param("html").Template(); template != nil {
		written := template.Written()
		if len(written) == 2 && strings.TrimSpace(written[0]+written[1]) == "" && !strings.Contains(strings.ToLower(c.Config.Literal("html")), "error") {
			return c.Text("html")
		}
	}
	return markup.Text(c, "html", markup.Format{Dialect: markup.HTML})
}

// readRecipients returns the addresses that a parameter holds, and notes what else it holds.
func (m *message) readRecipients(text string) []*mail.Address {
	list := parseAddresses(text)
	m.unusable = append(m.unusable, list.unusable...)
	return list.addresses
}

// recipients names each mailbox once.
func (m *message) recipients() []string {
	var all []string
	seen := map[string]bool{}
	for _, address := range slices.Concat(m.to, m.cc, m.bcc) {
		if !seen[address.Address] {
			seen[address.Address], all = true, append(all, address.Address)
		}
	}
	return all
}

func (m *message) describe() [][]byte {
	head := fmt.Appendf(nil, "From: %v\nTo: %v\nCc: %v\nBcc: %v\nReply-To: %v\nSubject: %s", m.from, m.to, m.cc, m.bcc, m.replyTo, m.subject)
	for _, file := range m.files {
		head = fmt.Appendf(head, "\nAttachment: %s, SHA-256 %x", file.Meta.Text("fileName"), sha256.Sum256(file.Data))
	}
	return [][]byte{head, []byte(m.text), []byte(m.html)}
}

// id comes from the idempotency key, so that a mailbox can drop a repeat.
func (m *message) id(key string) string {
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x%s", digest[:16], m.from.Address[strings.LastIndexByte(m.from.Address, '@'):])
}

func (m *message) encode(id string) ([]byte, error) {
	out := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	out.FromMailAddress(m.from)
	for header, list := range map[gomail.AddrHeader][]*mail.Address{gomail.HeaderTo: m.to, gomail.HeaderCc: m.cc, gomail.HeaderReplyTo: m.replyTo} {
		if list != nil {
			out.SetAddrHeaderFromMailAddress(header, list...)
		}
	}
	out.Subject(m.subject)
	out.SetMessageIDWithValue(id)
	if m.text != "" || m.html == "" {
		out.AddAlternativeString(gomail.TypeTextPlain, m.text)
	}
	if m.html != "" {
		out.AddAlternativeString(gomail.TypeTextHTML, m.html)
	}
	for _, file := range m.files {
		name, data := cmp.Or(file.Meta.Text("fileName"), file.Property), bytes.NewReader(file.Data)
		kind := gomail.WithFileContentType(gomail.ContentType(strings.Join(strings.Fields(file.Meta.Text("mimeType")), " ")))
		if strings.Contains(m.html, "cid:"+file.Property) {
			out.EmbedReadSeeker(name, data, kind, gomail.WithFileContentID("<"+strings.Join(strings.Fields(file.Property), "")+">"))
		} else {
			out.AttachReadSeeker(name, data, kind)
		}
	}
	var encoded bytes.Buffer
	_, err := out.WriteTo(&encoded)
	return encoded.Bytes(), err
}
