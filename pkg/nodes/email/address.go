package email

import (
	"cmp"
	"mime"
	"net/mail"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

const (
	quotedText = `"(?:[^"\\\r\n]|\\[^\r\n])*"`
	comment    = `\([^()@\r\n]*\)`
)

var (
	// entry runs to the next comma, semicolon or line break that is outside quotes and comments.
	entry = regexp.MustCompile(`(?:` + quotedText + `|` + comment + `|[^,;\r\n])+`)
	// word is text in angle brackets, a comment, or what stands between blanks and colons.
	word          = regexp.MustCompile(`<[^<>]*>?|` + comment + `|(?:` + quotedText + `|[^\s<():])+`)
	mailboxParts  = regexp.MustCompile(`^(` + quotedText + `|[^\s\pC"<>@]+)@([\pL\pN\pM._-]+|\[[\w.:]+\])$`)
	quoteOrEscape = regexp.MustCompile(`"|\\(["\\])`)
)

// addressList is addresses as people write them, which is seldom as RFC 5322 has it:
// names go without quotes, and a line break or a semicolon separates as a comma does.
type addressList struct {
	addresses []*mail.Address
	// unusable holds the entries that are neither an address nor the start of a name.
	unusable []string
}

func parseAddresses(text string) (list addressList) {
	// pending are entries without an address, such as the Acme of "Acme, Inc. <a@example.com>".
	var pending []string
	for _, written := range entry.FindAllString(text, -1) {
		if written = strings.TrimSpace(written); written == "" {
			continue
		}
		addresses, bracketed := addressesIn(written)
		switch {
		case addresses == nil && strings.Contains(written, "@"):
			list.unusable = append(append(list.unusable, pending...), written)
		case addresses == nil:
			pending = append(pending, written)
			continue
		case bracketed:
			addresses[0].Name = strings.TrimSuffix(strings.Join(append(pending, addresses[0].Name), ", "), ", ")
		default:
			list.unusable = append(list.unusable, pending...)
		}
		list.addresses, pending = append(list.addresses, addresses...), nil
	}
	list.unusable = append(list.unusable, pending...)
	return list
}

// addressesIn reads one entry. If that has angle brackets, all that stands before them is a name.
func addressesIn(written string) (addresses []*mail.Address, bracketed bool) {
	words := word.FindAllStringIndex(written, -1)
	lastBrackets := -1
	for _, span := range words {
		if written[span[0]] == '<' {
			lastBrackets = span[0]
		}
	}
	nameStart := 0
	for _, span := range words {
		text, inBrackets := strings.CutPrefix(written[span[0]:span[1]], "<")
		address := parseMailbox(strings.Trim(text, "> \t"))
		if address != "" && (inBrackets || span[0] > lastBrackets) {
			addresses = append(addresses, &mail.Address{Name: displayName(written[nameStart:span[0]]), Address: address})
			nameStart = span[1]
		}
	}
	if len(addresses) == 1 { // as in "a@example.com (Ann)"
		addresses[0].Name = cmp.Or(addresses[0].Name, displayName(strings.Trim(written[nameStart:], " ()")))
	}
	return addresses, lastBrackets >= 0
}

// parseMailbox returns "" for text that is no address.
func parseMailbox(text string) string {
	parts := mailboxParts.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	domain, err := idna.ToASCII(parts[2])
	if err != nil {
		return ""
	}
	return unquote(parts[1]) + "@" + domain
}

func displayName(text string) string {
	name := unquote(strings.Trim(text, " \t:"))
	if decoded, err := new(mime.WordDecoder).DecodeHeader(name); err == nil {
		return decoded
	}
	return name
}

func unquote(text string) string { return quoteOrEscape.ReplaceAllString(text, "$1") }
